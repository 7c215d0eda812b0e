// The ranges of memory that a kernel may be given.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

namespace zluda::trace {

struct Allocation {
    uint64_t address = 0;
    uint64_t size = 0;
    bool is_mapping = false;  ///< Mappings that touch are one buffer to the program.

    uint64_t end() const { return address + size; }
};

/// Thread-safe.
class Allocations {
public:
    /// Replaces what it overlaps: a context takes its memory with it, unannounced.
    void add(const Allocation& allocation);
    /// Removes the one that starts at `address`.
    std::optional<Allocation> take(uint64_t address);
    /// Removes all that overlap the range.
    void remove(uint64_t address, uint64_t size);

    /// By address, with mappings that touch made one.
    std::vector<Allocation> snapshot() const;

private:
    void remove_locked(uint64_t address, uint64_t size);

    mutable std::mutex mutex_;
    std::map<uint64_t, Allocation> by_address_;
};

}  // namespace zluda::trace
