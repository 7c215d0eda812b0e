#include <llvm/CodeGen/MachineFunctionPass.h>
#include <llvm/CodeGen/MachineInstrBuilder.h>
#include <llvm/CodeGen/MachineRegisterInfo.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>

#include "compiler/backend/llvm_errata.h"

namespace zluda::compiler {
namespace {

/// LLVM does not install the headers that number AMD's opcodes and registers.
unsigned number_of(llvm::StringRef name, unsigned count, llvm::function_ref<llvm::StringRef(unsigned)> name_of) {
    return *llvm::find_if(llvm::seq(count), [&](unsigned number) { return name_of(number) == name; });
}

/// A scalar addition takes a mask of lanes for its carry if any bit is set, even that of an inactive lane, as after
/// a negation. So those bits are cleared first.
class MaskCarries : public llvm::MachineFunctionPass {
public:
    explicit MaskCarries(const Target& target) : MachineFunctionPass(identity_), is_wide_(target.wave_size() == 64) {}

    void getAnalysisUsage(llvm::AnalysisUsage& usage) const override {
        usage.setPreservesCFG();
        MachineFunctionPass::getAnalysisUsage(usage);
    }

    bool runOnMachineFunction(llvm::MachineFunction& function) override {
        const llvm::TargetInstrInfo& opcodes = *function.getSubtarget().getInstrInfo();
        const auto is = [&](const llvm::MachineInstr& instruction, std::initializer_list<llvm::StringRef> names) {
            return instruction.usesCustomInsertionHook() &&
                   llvm::is_contained(names, opcodes.getName(instruction.getOpcode()));
        };
        bool changed = false;
        for (llvm::MachineBasicBlock& block : function) {
            for (llvm::MachineInstr& sum : block) {
                if (!is(sum, {"S_ADD_CO_PSEUDO", "S_SUB_CO_PSEUDO"}) || !sum.getOperand(kCarryIn).isReg()) continue;
                const llvm::MachineInstr& source = *function.getRegInfo().getVRegDef(sum.getOperand(kCarryIn).getReg());
                if (is(source, {"S_ADD_CO_PSEUDO", "S_SUB_CO_PSEUDO", "S_UADDO_PSEUDO", "S_USUBO_PSEUDO"})) continue;
                mask_carry(sum, function);
                changed = true;
            }
        }
        return changed;
    }

private:
    static constexpr unsigned kCarryIn = 4;

    void mask_carry(llvm::MachineInstr& sum, llvm::MachineFunction& function) const {
        const llvm::TargetInstrInfo& opcodes = *function.getSubtarget().getInstrInfo();
        const llvm::TargetRegisterInfo& registers = *function.getSubtarget().getRegisterInfo();
        const unsigned bit_and = number_of(is_wide_ ? "S_AND_B64" : "S_AND_B32", opcodes.getNumOpcodes(),
                                           [&](unsigned number) { return opcodes.getName(number); });
        const unsigned active = number_of(is_wide_ ? "EXEC" : "EXEC_LO", registers.getNumRegs(),
                                          [&](unsigned number) { return registers.getName(number); });
        llvm::MachineOperand& carry = sum.getOperand(kCarryIn);
        const llvm::Register masked = function.getRegInfo().cloneVirtualRegister(carry.getReg());
        llvm::BuildMI(*sum.getParent(), sum, sum.getDebugLoc(), opcodes.get(bit_and), masked).add(carry).addReg(active);
        carry.setReg(masked);
    }

    static inline char identity_ = 0;
    bool is_wide_;
};

}  // namespace

llvm::Pass* new_machine_cures(const Target& target) { return new MaskCarries(target); }

}  // namespace zluda::compiler
