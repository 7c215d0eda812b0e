#include "softgpu/executor/runtime/stale_lines.h"

#include <algorithm>
#include <cstring>

namespace zluda::softgpu {
namespace {

/// RDNA3's vector cache.
constexpr u64 kCacheBytes = 32 * 1024;
constexpr u64 kLineBytes = 128;
constexpr u64 kMostArguments = 512;

/// The part of a writable allocation in device memory that a cache could hold, from the line of `address` on.
std::optional<Region> lines_at(const AddressSpace& memory, u64 address) {
    const std::optional<Region> whole = memory.find(address);
    if (!whole || address - whole->begin >= whole->size || !whole->writable || whole->on_host) return std::nullopt;
    const u64 line = address - address % kLineBytes;
    return whole->between(line, line + kCacheBytes);
}

/// The executor does not know the arguments' types, so any two equal words count, if they are an address.
std::optional<Region> lines_given_twice(const AddressSpace& memory, u64 arguments, u64 argument_bytes) {
    const std::optional<Region> holder = memory.find(arguments);
    if (!holder) return std::nullopt;
    const Region block = holder->between(arguments, arguments + argument_bytes);
    const u64 count = std::min(block.size / sizeof(u64), kMostArguments);
    u64 words[kMostArguments];
    std::memcpy(words, block.host, count * sizeof(u64));
    u64* const end = std::remove_if(words, words + count, [](u64 word) { return word <= UINT32_MAX; });
    std::sort(words, end);
    for (const u64* word = words; word + 1 < end; ++word) {
        if (word[0] != word[1]) continue;
        if (std::optional<Region> lines = lines_at(memory, *word)) return lines;
    }
    return std::nullopt;
}

}  // namespace

StaleLines::StaleLines(const AddressSpace& memory, u64 arguments, u32 argument_bytes) {
    const std::optional<Region> lines = lines_given_twice(memory, arguments, argument_bytes);
    if (!lines) return;
    copy_ = std::make_unique_for_overwrite<std::byte[]>(lines->size);
    std::memcpy(copy_.get(), lines->host, lines->size);
    region_ = {.begin = lines->begin, .size = lines->size, .host = copy_.get(), .writable = false};
}

}  // namespace zluda::softgpu
