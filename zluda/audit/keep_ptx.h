// Makes NVIDIA's compilers keep the PTX in the machine code that they produce.
//
// All of them end in ptxas, which copies its input into the cubin when it is asked for line information. The result
// is still an ordinary cubin, so a client that caches it can use it on an NVIDIA GPU later.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace zluda::audit {

/// Whether a library of this name is NVRTC or nvJitLink.
bool is_compiler_library(std::string_view file);

/// The function to call in place of a compiler library's `symbol`; `address` itself for most.
uintptr_t wrap_compiler_function(std::string_view symbol, uintptr_t address);

/// If this process is ptxas and would drop the PTX, starts it afresh with one more option.
void restart_if_ptxas(std::span<char*> arguments, char** environment);

}  // namespace zluda::audit
