// The little of ELF that is needed to find device code. Functions throw FormatError.
#pragma once

#include <elf.h>

#include <cstdint>
#include <string_view>
#include <vector>

namespace zluda::dark_api {

/// The bytes of each section that is called `name`, or that and a dot and more. They must not overlap.
std::vector<std::string_view> elf_sections(std::string_view file, std::string_view name, uint32_t type = SHT_PROGBITS);

/// The symbols that a program or a shared library takes from others, cut to 256 characters.
std::vector<std::string_view> elf_imports(std::string_view file);

/// The files in a static library.
std::vector<std::string_view> archive_members(std::string_view archive);

}  // namespace zluda::dark_api
