// The passes of LLVM's back end, less those that do nothing for us and with our own slipped in.
#pragma once

#include <llvm/IR/LegacyPassManager.h>

#include "compiler/target/target.h"

namespace zluda::compiler {

class BackEndPasses : public llvm::legacy::PassManager {
public:
    explicit BackEndPasses(const Target& target);

    void add(llvm::Pass* pass) override;

private:
    const Target& target_;
};

}  // namespace zluda::compiler
