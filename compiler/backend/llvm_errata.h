// Miscompilations in the AMDGPU back end of LLVM 22, and how they are avoided. tests/fuzz found them.
#pragma once

#include <llvm/IR/LegacyPassManager.h>

namespace zluda::compiler {

/// A pass manager for the back end that slips in the cures, right before the structurizer.
class GuardedPassManager : public llvm::legacy::PassManager {
public:
    void add(llvm::Pass* pass) override;
};

}  // namespace zluda::compiler
