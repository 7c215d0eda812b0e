#include "zluda/binaries/missing_functions.h"

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "dark_api/elf.h"
#include "support/files.h"
#include "support/paths.h"

namespace zluda::cli {

MissingFunctions::MissingFunctions() {
    for (const auto& entry : std::filesystem::directory_iterator(paths::libraries())) {
        if (entry.is_symlink() || !entry.path().filename().string().starts_with("lib")) continue;
        const std::string library = read_file(entry.path());
        for (const std::string_view section : dark_api::elf_sections(library, ".zluda_missing")) {
            std::istringstream names{std::string(section)};
            for (std::string name; std::getline(names, name, '\0');) names_.insert(name);
        }
    }
}

std::vector<std::string> MissingFunctions::imported_by(std::string_view elf_file) const {
    std::vector<std::string> found;
    for (const std::string_view name : dark_api::elf_imports(elf_file)) {
        if (names_.contains(name)) found.emplace_back(name);
    }
    std::ranges::sort(found);
    return found;
}

}  // namespace zluda::cli
