// Finds pointers in untyped memory, as a conservative garbage collector does: every aligned 64-bit word that falls
// within a buffer is one.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

namespace zluda::trace {

/// The range that holds `address`, else the one that ends there, else null. `ranges` are in order of address.
template <typename Range>
const Range* range_at(const std::vector<Range>& ranges, uint64_t address) {
    const auto after = std::ranges::upper_bound(ranges, address, {}, &Range::address);
    if (after == ranges.begin()) return nullptr;
    const Range& range = *std::prev(after);
    return address - range.address <= range.size ? &range : nullptr;
}

/// Calls visit(offset, pointer, range) for each pointer in `bytes`, which lie at `address` themselves.
template <typename Range, typename Visit>
void for_each_pointer(std::string_view bytes, uint64_t address, const std::vector<Range>& ranges, Visit visit) {
    if (ranges.empty()) return;
    const uint64_t lowest = ranges.front().address;
    const uint64_t span = ranges.back().address + ranges.back().size - lowest;
    uint64_t word = 0;
    for (size_t offset = -address % sizeof(word); offset + sizeof(word) <= bytes.size(); offset += sizeof(word)) {
        std::memcpy(&word, bytes.data() + offset, sizeof(word));
        if (word - lowest > span) continue;
        if (const Range* range = range_at(ranges, word)) visit(offset, word, *range);
    }
}

}  // namespace zluda::trace
