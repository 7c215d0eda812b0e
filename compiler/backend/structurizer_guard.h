// Keeps a miscompilation in LLVM 22's StructurizeCFG from happening.
//
// That pass moves a free instruction (an address offset, a truncation) out of an "else" block when a phi behind the
// block takes it. It then puts the value on only one of the ways into the block, so lanes that come another way get
// garbage. There is no switch for this, and the back end's own earlier passes create such blocks.
#pragma once

#include <llvm/IR/LegacyPassManager.h>

namespace zluda::compiler {

/// A pass manager for the back end that, right before the structurizer, puts an empty block between each such
/// instruction and its phi.
class GuardedPassManager : public llvm::legacy::PassManager {
public:
    void add(llvm::Pass* pass) override;
};

}  // namespace zluda::compiler
