// The values that a lane keeps while it has yielded.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SetVector.h>

#include <vector>

#include "compiler/ir/builder.h"

namespace llvm {
class AllocaInst;
}

namespace zluda::compiler {

/// To LLVM, any state may follow any other, so a value kept across one yield would hold its register in all of them.
/// Values therefore wait in slots, which those that never wait at the same place share.
class SavedValues {
public:
    /// Moves each value of `region` that outlives its block to the stack, so that the blocks can be connected anew.
    SavedValues(const llvm::SetVector<llvm::BasicBlock*>& region, llvm::ArrayRef<llvm::BasicBlock*> resumes);

    /// Emits that the slots are empty, so that they hold no registers around a loop that the region lies in.
    void forget(ir::LlvmBuilder& builder) const;
    /// Emit the copies to the slots before a yield that leads to `resume`, and back from them on the way there.
    void save(ir::LlvmBuilder& builder, llvm::BasicBlock* resume);
    void restore(ir::LlvmBuilder& builder, llvm::BasicBlock* resume);

private:
    struct Saved {
        llvm::AllocaInst* home;
        llvm::AllocaInst* slot;
    };

    llvm::DenseMap<llvm::BasicBlock*, std::vector<Saved>> saved_at_;
    std::vector<llvm::AllocaInst*> slots_;
};

}  // namespace zluda::compiler
