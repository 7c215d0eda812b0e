#pragma once

namespace llvm {
class Function;
}

namespace zluda::compiler {

/// On NVIDIA, a branch on a register that was never written goes one way or the other. To LLVM it is undefined, and all
/// that leads to it may go. This freezes the conditions that can depend on such a register.
void freeze_conditions(llvm::Function& function);

}  // namespace zluda::compiler
