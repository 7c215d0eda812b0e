// What our compiler makes of a kernel.
#pragma once

#include <string>

#include "compiler/request.h"
#include "zluda_trace/kernel.h"

namespace zluda::trace {

/// For the AMD GPU that our driver uses on this machine. Throws compiler::CompileError.
std::string compile_for_amd(const Kernel& kernel, compiler::Output output);

}  // namespace zluda::trace
