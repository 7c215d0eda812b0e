#include "ext/hip/pinned.h"

#include <dlfcn.h>
#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <stdexcept>
#include <string_view>

#include "support/files.h"
#include "support/paths.h"
#include "support/text.h"

namespace zluda::hip {
namespace {

/// HIP needs one function of this version, __cxa_call_terminate, and the comgr shim defines that too.
constexpr const char* kMissingVersion = "CXXABI_1.3.15";

std::string pinned_library(std::string_view name) { return concat(paths::libraries(), "/hip/lib/", name); }

template <typename Record>
Record read_at(const std::string& file, size_t offset) {
    Record record{};
    file.copy(reinterpret_cast<char*>(&record), sizeof(record), offset);
    return record;
}

/// Marks the need of a symbol version as weak, so that the dynamic linker accepts a library without it.
void weaken_need(std::string& file, const char* version) {
    const auto header = read_at<Elf64_Ehdr>(file, 0);
    const auto section = [&](size_t index) {
        return read_at<Elf64_Shdr>(file, header.e_shoff + index * sizeof(Elf64_Shdr));
    };
    for (size_t index = 0; index < header.e_shnum; ++index) {
        const Elf64_Shdr needs = section(index);
        if (needs.sh_type != SHT_GNU_verneed) continue;
        const size_t strings = section(needs.sh_link).sh_offset;
        for (size_t library = 0, at = needs.sh_offset; library < needs.sh_info; ++library) {
            const auto need = read_at<Elf64_Verneed>(file, at);
            for (size_t count = 0, entry_at = at + need.vn_aux; count < need.vn_cnt; ++count) {
                const auto entry = read_at<Elf64_Vernaux>(file, entry_at);
                if (std::strcmp(&file.at(strings + entry.vna_name), version) == 0) {
                    file.at(entry_at + offsetof(Elf64_Vernaux, vna_flags)) |= VER_FLG_WEAK;
                }
                entry_at += entry.vna_next;
            }
            at += need.vn_next;
        }
    }
}

/// A process gets one libstdc++, and the program may have loaded the system's already.
bool libstdcxx_is_new_enough() {
    void* libstdcxx = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NOLOAD);
    return libstdcxx == nullptr || dlvsym(libstdcxx, "__cxa_call_terminate", kMissingVersion) != nullptr;
}

void* open_weakened_copy() {
    // The copy has no folder in which to find its neighbours.
    open_library(pinned_library("libnuma.so.1"));
    if (dlopen("libhsa-runtime64.so.1", RTLD_LAZY | RTLD_NOLOAD) == nullptr) {
        open_library(pinned_library("libhsa-runtime64.so.1"));
    }
    std::string file = read_file(pinned_hip_path());
    weaken_need(file, kMissingVersion);
    // It stays open: the dynamic linker would take another file of the same name for this one.
    const std::string copy = concat("/proc/self/fd/", memfd_create("libamdhip64.so.6", MFD_CLOEXEC));
    write_file(copy, file);
    return open_library(copy);
}

}  // namespace

std::string pinned_hip_path() { return pinned_library("libamdhip64.so.6"); }

void* open_library(const std::string& path) {
    void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle == nullptr) throw std::runtime_error(dlerror());
    return handle;
}

void* open_pinned_hip() {
    open_library(paths::libraries() + "/comgr/libamd_comgr.so.2");
    return libstdcxx_is_new_enough() ? open_library(pinned_hip_path()) : open_weakened_copy();
}

}  // namespace zluda::hip
