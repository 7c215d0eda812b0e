// Gives the lanes of a warp the independent progress that they have on NVIDIA, in functions that may need it.
#pragma once

#include "compiler/request.h"
#include "compiler/target/target.h"

namespace llvm {
class Function;
class Module;
class TargetMachine;
}  // namespace llvm

namespace zluda::compiler {

/// Lanes are scheduled within one function, so every function in which they may wait is to be inlined.
void inline_waiting_functions(llvm::Module& module);

enum class Scheduling {
    not_needed,
    not_needed_for_whole_warps,  ///< See KernelTraits::assumes_whole_warps.
    added,
};

Scheduling schedule_lanes(llvm::Function& function, const llvm::TargetMachine& machine, const Target& target,
                          const Options& options);

}  // namespace zluda::compiler
