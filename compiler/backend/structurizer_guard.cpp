#include "compiler/backend/structurizer_guard.h"

#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Pass.h>

namespace zluda::compiler {
namespace {

bool would_be_hoisted_from(llvm::BasicBlock& block, const llvm::TargetTransformInfo& costs) {
    llvm::BasicBlock* next = block.getSingleSuccessor();
    return next != nullptr && llvm::any_of(next->phis(), [&](const llvm::PHINode& phi) {
               const auto* value = llvm::dyn_cast<llvm::Instruction>(phi.getIncomingValueForBlock(&block));
               return value != nullptr && value->getParent() == &block && !llvm::isa<llvm::PHINode>(value) &&
                      costs.getInstructionCost(value, llvm::TargetTransformInfo::TCK_Latency) == 0;
           });
}

class SeparateFreeValues : public llvm::FunctionPass {
public:
    SeparateFreeValues() : FunctionPass(identity_) {}

    void getAnalysisUsage(llvm::AnalysisUsage& usage) const override {
        usage.addRequired<llvm::TargetTransformInfoWrapperPass>();
    }

    bool runOnFunction(llvm::Function& function) override {
        const llvm::TargetTransformInfo& costs = getAnalysis<llvm::TargetTransformInfoWrapperPass>().getTTI(function);
        bool changed = false;
        for (llvm::BasicBlock& block : function) {
            if (!would_be_hoisted_from(block, costs)) continue;
            block.splitBasicBlock(block.getTerminator());
            changed = true;
        }
        return changed;
    }

private:
    static inline char identity_ = 0;
};

}  // namespace

void GuardedPassManager::add(llvm::Pass* pass) {
    if (pass->getPassName() == "Structurize control flow") PassManager::add(new SeparateFreeValues);
    PassManager::add(pass);
}

}  // namespace zluda::compiler
