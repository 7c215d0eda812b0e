#include "zluda_trace/dump/allocations.h"

namespace zluda::trace {

void Allocations::add(const Allocation& allocation) {
    if (allocation.size == 0) return;
    const std::scoped_lock lock(mutex_);
    remove_locked(allocation.address, allocation.size);
    by_address_[allocation.address] = allocation;
}

std::optional<Allocation> Allocations::take(uint64_t address) {
    const std::scoped_lock lock(mutex_);
    const auto node = by_address_.extract(address);
    return node ? std::optional(node.mapped()) : std::nullopt;
}

void Allocations::remove(uint64_t address, uint64_t size) {
    const std::scoped_lock lock(mutex_);
    remove_locked(address, size);
}

void Allocations::remove_locked(uint64_t address, uint64_t size) {
    auto first = by_address_.lower_bound(address);
    if (first != by_address_.begin() && std::prev(first)->second.end() > address) --first;
    by_address_.erase(first, by_address_.lower_bound(address + size));
}

std::vector<Allocation> Allocations::snapshot() const {
    const std::scoped_lock lock(mutex_);
    std::vector<Allocation> all;
    for (const auto& [address, allocation] : by_address_) {
        if (allocation.is_mapping && !all.empty() && all.back().is_mapping && all.back().end() == address) {
            all.back().size += allocation.size;
        } else {
            all.push_back(allocation);
        }
    }
    return all;
}

}  // namespace zluda::trace
