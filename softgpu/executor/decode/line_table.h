// Where an instruction came from, by the code object's DWARF line table.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace zluda::softgpu {

/// "kernel.cpp:12", if the ELF file has a line for its virtual address `address`. A remark in brackets at the end of
/// the file's name stays at the end: "module.s:7 (from kernel.cpp:12)".
std::optional<std::string> source_place(std::string_view elf, uint64_t address);

}  // namespace zluda::softgpu
