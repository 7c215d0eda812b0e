// The little of ELF that is needed to find device code. Functions throw FormatError.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace zluda::dark_api {

struct ElfSection {
    std::string_view name;  ///< Cut to 64 characters.
    std::string_view bytes;
};

/// Those that hold code or data.
std::vector<ElfSection> elf_sections(std::string_view file);

/// The files in a static library.
std::vector<std::string_view> archive_members(std::string_view archive);

}  // namespace zluda::dark_api
