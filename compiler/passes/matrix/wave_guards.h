#pragma once

namespace llvm {
class Function;
class TargetMachine;
}  // namespace llvm

namespace zluda::compiler {

/// MatrixUnit puts MFMA into whole-wave mode, to spare the registers of a warp that is elsewhere. This takes it out
/// again where the two warps of a wave are sure to be together.
void settle_wave_guards(llvm::Function& function, const llvm::TargetMachine& machine);

}  // namespace zluda::compiler
