// Tells whether a pointer from the program can be read, without touching it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace zluda::format {

/// It remembers the last good page, so keep one no longer than a call.
class MemoryProbe {
public:
    bool readable(const void* start, size_t size);

    /// Up to the NUL or `limit` characters; nothing if unreadable memory comes first.
    std::optional<std::string_view> string_at(const char* start, size_t limit);

private:
    bool page_is_readable(uintptr_t page);

    uintptr_t good_page_ = UINTPTR_MAX;
};

}  // namespace zluda::format
