// The ELF file that HIP loads.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/request.h"

namespace zluda::compiler {

/// Runs LLD within this process. These throw CompileError.
std::string link_code_object(std::string_view relocatable);

uint64_t file_offset_of(std::string_view code_object, std::string_view symbol);

/// Fills in what only the back end knows: registers, stack and shared memory.
void read_resources(std::string_view code_object, std::vector<KernelTraits>& kernels);

}  // namespace zluda::compiler
