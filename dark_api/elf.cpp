#include "dark_api/elf.h"

#include <ar.h>

#include <algorithm>
#include <charconv>
#include <iterator>

#include "dark_api/bytes.h"

namespace zluda::dark_api {

std::vector<std::string_view> elf_sections(std::string_view file, std::string_view name, uint32_t type) {
    constexpr const char* kElf = "the ELF file";
    const auto header = read<Elf64_Ehdr>(file, 0, kElf);
    if (header.e_ident[EI_CLASS] != ELFCLASS64) throw FormatError("the ELF file is not a 64-bit one");
    if (header.e_shoff == 0) return {};

    // Numbers too large for the header are kept in the first section's.
    const auto first = read<Elf64_Shdr>(file, header.e_shoff, kElf);
    const uint64_t count = header.e_shnum != 0 ? header.e_shnum : static_cast<uint32_t>(first.sh_size);
    const uint64_t names_index = header.e_shstrndx != SHN_XINDEX ? header.e_shstrndx : first.sh_link;
    const std::string_view table = slice(file, header.e_shoff, count * sizeof(Elf64_Shdr), kElf);
    const auto section_at = [&](uint64_t index) { return read<Elf64_Shdr>(table, index * sizeof(Elf64_Shdr), kElf); };
    const std::string_view names =
        slice(file, section_at(names_index).sh_offset, section_at(names_index).sh_size, kElf);

    std::vector<std::string_view> sections;
    uint64_t total_size = 0;
    for (uint64_t index = 0; index < count; ++index) {
        const Elf64_Shdr section = section_at(index);
        if (section.sh_type != type) continue;
        const std::string_view bytes = slice(file, section.sh_offset, section.sh_size, kElf);
        const std::string_view start = names.substr(std::min<size_t>(section.sh_name, names.size()), name.size() + 1);
        if (!start.starts_with(name) || !(start.ends_with('\0') || start.ends_with('.'))) continue;
        // Otherwise a small file could hold the same bytes any number of times.
        total_size += bytes.size();
        if (total_size > file.size()) throw FormatError("the ELF file is damaged: its sections overlap");
        sections.push_back(bytes);
    }
    return sections;
}

std::vector<std::string_view> elf_imports(std::string_view file) {
    constexpr size_t kLongestUsefulName = 256;
    const std::vector<std::string_view> names = elf_sections(file, ".dynstr", SHT_STRTAB);
    if (names.empty()) return {};
    std::vector<std::string_view> imports;
    for (const std::string_view symbols : elf_sections(file, ".dynsym", SHT_DYNSYM)) {
        // The first symbol stands for none.
        for (uint64_t offset = sizeof(Elf64_Sym); offset < symbols.size(); offset += sizeof(Elf64_Sym)) {
            const auto symbol = read<Elf64_Sym>(symbols, offset, "the ELF file");
            if (symbol.st_shndx != SHN_UNDEF || symbol.st_name >= names[0].size()) continue;
            const std::string_view name = names[0].substr(symbol.st_name, kLongestUsefulName);
            imports.push_back(name.substr(0, name.find('\0')));
        }
    }
    return imports;
}

std::vector<std::string_view> archive_members(std::string_view archive) {
    constexpr const char* kArchive = "the static library";
    std::vector<std::string_view> members;
    for (uint64_t offset = SARMAG; offset < archive.size();) {
        const auto header = read<ar_hdr>(archive, offset, kArchive);
        uint64_t size = 0;
        if (std::from_chars(std::begin(header.ar_size), std::end(header.ar_size), size).ec != std::errc()) {
            throw FormatError("the static library is damaged: a member has no size");
        }
        members.push_back(slice(archive, offset + sizeof(header), size, kArchive));
        offset += sizeof(header) + size + size % 2;
    }
    return members;
}

}  // namespace zluda::dark_api
