#include "format/readable.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

namespace zluda::format {
namespace {

constexpr uintptr_t kPageSize = 4096;

struct Stack {
    uintptr_t low = 0;
    uintptr_t high = 0;
};

Stack stack_of_this_thread() {
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
    void* low = nullptr;
    size_t size = 0;
    pthread_attr_getstack(&attributes, &low, &size);
    pthread_attr_destroy(&attributes);
    return {reinterpret_cast<uintptr_t>(low), reinterpret_cast<uintptr_t>(low) + size};
}

/// Most arguments point into a caller's frame, and that spares a system call.
bool is_in_a_live_frame(uintptr_t start, uintptr_t end) {
    thread_local const Stack stack = stack_of_this_thread();
    const auto here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
    return stack.low <= here && here <= start && end <= stack.high;
}

}  // namespace

bool MemoryProbe::page_is_readable(uintptr_t page) {
    if (page == good_page_) return true;
    // The kernel reads the signal set before it rejects the request, and reports what would be a fault for us. No other
    // system call tells that so cheaply.
    constexpr int kNoSuchRequest = -1;
    constexpr size_t kSignalSetBytes = 8;
    const int saved_errno = errno;
    syscall(SYS_rt_sigprocmask, kNoSuchRequest, page, nullptr, kSignalSetBytes);
    if (std::exchange(errno, saved_errno) != EINVAL || page == 0) return false;
    good_page_ = page;
    return true;
}

bool MemoryProbe::readable(const void* start, size_t size) {
    const auto first = reinterpret_cast<uintptr_t>(start);
    if (first == 0 || size > UINTPTR_MAX - first) return false;
    if (size == 0 || is_in_a_live_frame(first, first + size)) return true;
    for (uintptr_t page = first - first % kPageSize; page < first + size; page += kPageSize) {
        if (!page_is_readable(page)) return false;
    }
    return true;
}

std::optional<std::string_view> MemoryProbe::string_at(const char* start, size_t limit) {
    size_t length = 0;
    while (length < limit) {
        const char* piece = start + length;
        const size_t room = std::min(limit - length, kPageSize - reinterpret_cast<uintptr_t>(piece) % kPageSize);
        if (!readable(piece, room)) return std::nullopt;
        const size_t found = strnlen(piece, room);
        length += found;
        if (found < room) break;
    }
    return std::string_view(start, length);
}

}  // namespace zluda::format
