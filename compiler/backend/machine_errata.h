// Faults of LLVM 22's AMDGPU back end that only machine instructions show; llvm_errata.h has the others.
#pragma once

#include <string_view>

#include "compiler/target/target.h"

namespace llvm {
class Pass;
}

namespace zluda::compiler {

/// The cure that must run right before the pass of this name; null if there is none.
llvm::Pass* new_machine_cure(std::string_view next_pass, const Target& target);

}  // namespace zluda::compiler
