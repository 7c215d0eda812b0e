#include "zluda/binaries/binary.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <filesystem>
#include <set>
#include <sstream>

#include "support/environment.h"
#include "support/paths.h"
#include "support/text.h"
#include "zluda/binaries/missing_functions.h"

namespace zluda::cli {
namespace {

namespace fs = std::filesystem;
using dark_api::ImageKind;

/// Libraries run to gigabytes, of which little is needed.
std::shared_ptr<const char> map_file(const std::string& path, size_t size) {
    const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    void* const start = file < 0 ? MAP_FAILED : mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
    const int cause = errno;
    if (file >= 0) close(file);
    if (start == MAP_FAILED) throw std::system_error(cause, std::generic_category(), "cannot read it");
    return {static_cast<const char*>(start), [start, size](const char*) { munmap(start, size); }};
}

/// The device linker adds an empty fat binary to every executable, or one with no kernel in it.
bool holds_kernels(std::string_view image) {
    if (dark_api::kind_of(image) != ImageKind::fatbin) return true;
    const std::vector<dark_api::FatbinEntry> entries = dark_api::fatbin_entries(image);
    constexpr uint64_t kLargestWithoutKernels = 8192;
    return !entries.empty() &&
           (entries[0].size > kLargestWithoutKernels || entries[0].contents().find(".text.") != std::string::npos);
}

void add_module(Binary& binary, const std::vector<std::string_view>& images, uint32_t capability) {
    Binary::Module module;
    bool lacks_ptx = false;
    for (const std::string_view image : images) {
        try {
            std::ranges::move(dark_api::choose_ptx(image, capability), std::back_inserter(module));
        } catch (const dark_api::NoPtxError&) {
            lacks_ptx = lacks_ptx || holds_kernels(image);
        }
    }
    binary.modules_without_ptx += lacks_ptx ? 1 : 0;
    if (!module.empty()) binary.modules.push_back(std::move(module));
}

/// libcublas.so.13.1.0.3 goes by libcublas.so.13.
bool has_stand_in(const fs::path& path) {
    const std::string name = path.filename();
    const size_t suffix = name.find(".so.");
    return suffix != std::string::npos &&
           fs::exists(paths::libraries() + "/" + name.substr(0, name.find('.', suffix + 4)));
}

Binary read_binary(const fs::path& path, uint32_t capability, const MissingFunctions& missing) {
    Binary binary{.path = path, .has_stand_in = has_stand_in(path)};
    try {
        const size_t size = fs::file_size(path);
        if (binary.has_stand_in || size == 0) return binary;
        binary.bytes = map_file(path, size);
        const std::string_view bytes(binary.bytes.get(), size);
        const ImageKind kind = dark_api::kind_of(bytes);
        if (kind == ImageKind::host_elf || kind == ImageKind::archive) {
            const dark_api::EmbeddedFatbins found = dark_api::find_fatbins(bytes);
            for (const std::string_view fatbin : found.whole) add_module(binary, {fatbin}, capability);
            add_module(binary, found.relocatable, capability);
            if (kind == ImageKind::host_elf) binary.missing_functions = missing.imported_by(bytes);
        } else if (kind == ImageKind::fatbin || kind == ImageKind::cubin || path.extension() == ".ptx") {
            if (kind != ImageKind::wrapper) add_module(binary, {bytes}, capability);
        }
    } catch (const std::runtime_error& error) {
        binary.problem = error.what();
    }
    return binary;
}

/// The system's loader lists them, without running anything of the program's.
std::vector<fs::path> linked_libraries(const fs::path& program) {
    setenv("ZLUDA_LISTED_PROGRAM", program.c_str(), 1);
    // NOLINTNEXTLINE(bugprone-command-processor): the command is fixed, and the path does not pass through its text.
    FILE* const listing = popen("/lib64/ld-linux-x86-64.so.2 --list \"$ZLUDA_LISTED_PROGRAM\" 2>/dev/null", "r");
    std::vector<fs::path> libraries;
    for (std::array<char, 8192> text{};
         listing != nullptr && std::fgets(text.data(), text.size(), listing) != nullptr;) {
        const std::string line = text.data();
        const size_t arrow = line.find("=> /");
        if (arrow != std::string::npos) libraries.emplace_back(line.substr(0, line.rfind(" (")).substr(arrow + 3));
    }
    if (listing != nullptr) pclose(listing);
    return libraries;
}

fs::path locate(const std::string& name) {
    if (fs::exists(name)) return fs::absolute(name);
    std::istringstream folders(name.find('/') == std::string::npos ? variable("PATH") : "");
    for (std::string folder; std::getline(folders, folder, ':');) {
        std::error_code ignored;
        if (fs::is_regular_file(fs::path(folder) / name, ignored)) return fs::absolute(fs::path(folder) / name);
    }
    throw std::runtime_error(concat(name, " does not exist"));
}

std::vector<fs::path> files_at(const fs::path& path) {
    if (!fs::is_directory(path)) {
        std::vector<fs::path> files = linked_libraries(path);
        files.insert(files.begin(), path);
        return files;
    }
    std::vector<fs::path> files;
    for (const fs::directory_entry& entry :
         fs::recursive_directory_iterator(path, fs::directory_options::skip_permission_denied)) {
        std::error_code ignored;
        // No program loads an object file or a static library.
        const fs::path extension = entry.path().extension();
        if (entry.is_regular_file(ignored) && extension != ".a" && extension != ".o") files.push_back(entry.path());
    }
    std::ranges::sort(files);
    return files;
}

}  // namespace

std::vector<Binary> find_binaries(const std::vector<std::string>& paths, uint32_t capability) {
    std::vector<Binary> binaries;
    std::set<fs::path> seen;
    const MissingFunctions missing;
    for (const std::string& path : paths) {
        for (const fs::path& file : files_at(locate(path))) {
            const fs::path real = fs::canonical(file);
            if (!seen.insert(real).second) continue;
            Binary binary = read_binary(real, capability, missing);
            const bool has_kernels = !binary.modules.empty() || binary.modules_without_ptx > 0;
            const bool has_trouble = !binary.missing_functions.empty() || !binary.problem.empty();
            if (has_kernels || binary.has_stand_in || has_trouble) binaries.push_back(std::move(binary));
        }
    }
    return binaries;
}

}  // namespace zluda::cli
