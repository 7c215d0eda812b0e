#include "compiler/passes/matrix/wave_guards.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>

#include "compiler/passes/matrix/lockstep.h"

namespace zluda::compiler {

void settle_wave_guards(llvm::Function& function, const llvm::TargetMachine& machine) {
    std::vector<llvm::CallInst*> guards;
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
        auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
        if (call != nullptr && (call->getIntrinsicID() == llvm::Intrinsic::amdgcn_set_inactive ||
                                call->getIntrinsicID() == llvm::Intrinsic::amdgcn_strict_wwm)) {
            guards.push_back(call);
        }
    }
    if (guards.empty()) return;
    const Lockstep lockstep(function, machine, Group::two_warps, BlockShape::any);
    for (llvm::CallInst* guard : guards) {
        if (lockstep.holds_in(guard->getParent())) {
            guard->replaceAllUsesWith(guard->getArgOperand(0));
            guard->eraseFromParent();
        } else {
            // LLVM sets only ordinary vector registers aside for that mode, not accumulation registers.
            function.addFnAttr("amdgpu-agpr-alloc", "0");
        }
    }
}

}  // namespace zluda::compiler
