// Rewrites that LLVM's optimiser would undo, and from which its back end makes fewer AMD instructions.
#pragma once

namespace llvm {
class Pass;
}

namespace zluda::compiler {

/// Belongs behind all passes that simplify LLVM IR.
llvm::Pass* new_cheaper_forms();

}  // namespace zluda::compiler
