#include "compiler/passes/matrix/lockstep.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Function.h>

namespace zluda::compiler {

Lockstep::Lockstep(llvm::Function& function, const llvm::TargetMachine& machine, Group group, BlockShape shape) {
    if (function.getCallingConv() != llvm::CallingConv::AMDGPU_KERNEL) return;
    together_.insert_range(llvm::make_pointer_range(function));
    const llvm::PostDominatorTree post_dominators(function);
    for (llvm::BasicBlock* branch : find_divergent_branches(function, machine, group, shape)) {
        // What lies behind a branch within another lies within that too.
        if (!holds_in(branch)) continue;
        const llvm::BasicBlock* join = post_dominators.getNode(branch)->getIDom()->getBlock();
        joins_.insert(join);
        llvm::SetVector<llvm::BasicBlock*> reached(llvm::from_range, llvm::successors(branch));
        for (size_t i = 0; i < reached.size(); ++i) {
            if (reached[i] == join) continue;
            together_.erase(reached[i]);
            reached.insert_range(llvm::successors(reached[i]));
        }
    }
}

}  // namespace zluda::compiler
