// Rewrites that LLVM's optimiser would undo, and from which its back end makes fewer AMD instructions.
#pragma once

#include "compiler/target/target.h"

namespace llvm {
class Pass;
}

namespace zluda::compiler {

/// Belongs behind all passes that simplify LLVM IR.
llvm::Pass* new_cheaper_forms(const Target& target);

}  // namespace zluda::compiler
