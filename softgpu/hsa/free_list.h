// Hands out parts of a range of offsets.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>

namespace zluda::softgpu {

struct Extent {
    uint64_t offset = 0;
    uint64_t size = 0;
    uint64_t end() const { return offset + size; }
};

/// Best fit, with neighbours merged. Not thread-safe.
class FreeList {
public:
    explicit FreeList(Extent all) { insert(all); }

    std::optional<uint64_t> take(uint64_t size, uint64_t alignment) {
        auto hole = by_size_.lower_bound({size, 0});
        // If the tightest hole is badly aligned, go straight to one that fits wherever it starts.
        if (hole != by_size_.end() && hole->second % alignment != 0) hole = by_size_.lower_bound({size + alignment, 0});
        if (hole == by_size_.end()) return std::nullopt;

        const Extent free{hole->second, hole->first};
        const Extent taken{(free.offset + alignment - 1) / alignment * alignment, size};
        erase(free);
        insert({free.offset, taken.offset - free.offset});
        insert({taken.end(), free.end() - taken.end()});
        return taken.offset;
    }

    /// Returns the whole free extent that `extent` has become part of.
    Extent give_back(Extent extent) {
        if (const auto next = by_offset_.find(extent.end()); next != by_offset_.end()) {
            extent.size += next->second;
            erase({next->first, next->second});
        }
        if (const auto next = by_offset_.lower_bound(extent.offset); next != by_offset_.begin()) {
            const Extent previous{std::prev(next)->first, std::prev(next)->second};
            if (previous.end() == extent.offset) {
                erase(previous);
                extent = {previous.offset, previous.size + extent.size};
            }
        }
        insert(extent);
        return extent;
    }

private:
    void insert(Extent extent) {
        if (extent.size == 0) return;
        by_offset_.emplace(extent.offset, extent.size);
        by_size_.emplace(extent.size, extent.offset);
    }

    void erase(Extent extent) {
        by_offset_.erase(extent.offset);
        by_size_.erase({extent.size, extent.offset});
    }

    std::map<uint64_t, uint64_t> by_offset_;
    std::set<std::pair<uint64_t, uint64_t>> by_size_;
};

}  // namespace zluda::softgpu
