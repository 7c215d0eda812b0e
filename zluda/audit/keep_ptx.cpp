#include "zluda/audit/keep_ptx.h"

#include <alloca.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

#include "zluda/audit/redirect.h"

namespace zluda::audit {
namespace {

using Options = std::span<const char* const>;

/// More than this is a mistake, which is for the compiler to report.
constexpr size_t kMostOptions = 16384;

/// Debug information includes the PTX as well, and ptxas warns if it is asked for both.
bool keeps_ptx(Options options) {
    constexpr std::array<std::string_view, 5> kKeeping = {"-G", "-g", "--device-debug", "-lineinfo",
                                                          "--generate-line-info"};
    return std::ranges::any_of(options, [&](const char* option) {
        return option != nullptr && std::ranges::find(kKeeping, option) != kKeeping.end();
    });
}

/// Calls `run(count, options)` with `extra` added where it is needed.
template <typename Run>
int with_option(size_t count, const char* const* options, const char* extra, Run run) {
    const bool is_valid = count <= kMostOptions && (options != nullptr || count == 0);
    if (!is_valid || keeps_ptx({options, count})) return run(count, options);
    auto* longer = static_cast<const char**>(alloca((count + 2) * sizeof(char*)));
    std::copy_n(options, count, longer);
    longer[count] = extra;
    longer[count + 1] = nullptr;
    return run(count + 1, longer);
}

/// nvrtcCompileProgram and nvJitLinkCreate have this shape, and both take this option. Addressing it to ptxas alone
/// leaves the PTX and LTO IR that they return as they were.
using TakesOptions = int(void* handle, unsigned count, const char* const* options);
constexpr const char* kLibraryOption = "-Xptxas=-lineinfo";

/// A process may hold several releases of a library. Each wrapped function gets a wrapper of its own.
constexpr size_t kMostWrapped = 32;
std::array<std::atomic<uintptr_t>, kMostWrapped> originals;

template <size_t kSlot>
int wrapper(void* handle, unsigned given_count, const char* const* given) {
    auto* original = reinterpret_cast<TakesOptions*>(originals[kSlot].load());
    return with_option(given_count, given, kLibraryOption,
                       [&](size_t count, const char* const* options) { return original(handle, count, options); });
}

template <size_t... kSlots>
constexpr std::array<TakesOptions*, kMostWrapped> wrappers(std::index_sequence<kSlots...>) {
    return {wrapper<kSlots>...};
}

}  // namespace

bool is_compiler_library(std::string_view file) {
    return file.starts_with("libnvrtc") || file.starts_with("libnvJitLink");
}

uintptr_t wrap_compiler_function(std::string_view symbol, uintptr_t address) {
    // nvJitLink's header adds its release to each name, as in __nvJitLinkCreate_13_0.
    if (symbol != "nvrtcCompileProgram" && symbol != "nvJitLinkCreate" && !symbol.starts_with("__nvJitLinkCreate_")) {
        return address;
    }
    constexpr std::array kWrappers = wrappers(std::make_index_sequence<kMostWrapped>());
    for (size_t slot = 0; slot < kMostWrapped; ++slot) {
        uintptr_t owner = 0;
        if (originals[slot].compare_exchange_strong(owner, address) || owner == address) {
            return reinterpret_cast<uintptr_t>(kWrappers[slot]);
        }
    }
    return address;
}

void restart_if_ptxas(std::span<char*> arguments, char** environment) {
    if (arguments.empty() || file_name(arguments[0]) != "ptxas") return;
    with_option(arguments.size(), arguments.data(), "-lineinfo", [&](size_t count, const char* const* options) {
        return count > arguments.size() ? execve("/proc/self/exe", const_cast<char**>(options), environment) : 0;
    });
}

}  // namespace zluda::audit
