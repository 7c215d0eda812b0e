// Managed memory (SVM). It always stays in the host's pages; advice and prefetches are kept for queries.
#include <algorithm>
#include <functional>
#include <span>

#include "softgpu/hsa/runtime.h"

namespace zluda::softgpu {
namespace {

struct Advice {
    uint64_t size = 0;
    bool fine_grained = true;
    bool read_mostly = false;
    uint64_t preferred_location = 0;
    uint64_t prefetch_location = 0;
    std::map<uint64_t, uint64_t> access;  ///< From an agent's handle to an access attribute.

    uint64_t access_of(uint64_t agent) const {
        const auto found = access.find(agent);
        return found != access.end() ? found->second : uint64_t{HSA_AMD_SVM_ATTRIB_AGENT_NO_ACCESS};
    }
};

struct Pages {
    Pages(const void* pointer, size_t size)
        : begin(round_down(address_of(pointer), kPageBytes)), end(round_up(address_of(pointer) + size, kPageBytes)) {
        require(size != 0 && is_mapped(address_of(pointer), size), "the range is not mapped");
        require(!runtime().memory.is_device_memory(begin), "device memory cannot be managed");
    }

    // HIP frees managed memory by unmapping it, which only the kernel's driver would hear of. So pages that have advice
    // are read, which makes them resident, and a new mapping at the same address is known by being absent.
    void mark() const {
        for (uint64_t page = begin; page < end; page += kPageBytes) touch(page);
    }
    bool are_marked() const { return is_resident(begin); }

    uint64_t begin;
    uint64_t end;
};

void apply(Advice& advice, const hsa_amd_svm_attribute_pair_t& pair) {
    switch (pair.attribute) {
    case HSA_AMD_SVM_ATTRIB_GLOBAL_FLAG:
        advice.fine_grained = pair.value == HSA_AMD_SVM_GLOBAL_FLAG_FINE_GRAINED;
        break;
    case HSA_AMD_SVM_ATTRIB_READ_MOSTLY: advice.read_mostly = pair.value != 0; break;
    case HSA_AMD_SVM_ATTRIB_PREFERRED_LOCATION: advice.preferred_location = pair.value; break;
    case HSA_AMD_SVM_ATTRIB_PREFETCH_LOCATION: advice.prefetch_location = pair.value; break;
    case HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE:
    case HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE_IN_PLACE:
    case HSA_AMD_SVM_ATTRIB_AGENT_NO_ACCESS: advice.access[pair.value] = pair.attribute; break;
    default: unknown_attribute(pair.attribute);
    }
}

class ManagedMemory {
public:
    void set(Pages pages, std::span<const hsa_amd_svm_attribute_pair_t> pairs) {
        const std::lock_guard lock(mutex_);
        for (auto& [begin, advice] : cover(pages)) {
            for (const auto& pair : pairs) apply(advice, pair);
            if (!advice.access.empty()) runtime().memory.share(begin, advice.size, advice.fine_grained);
        }
    }

    /// Fills in `pair`. Where the pages disagree, each attribute has an answer for that.
    void get(Pages pages, hsa_amd_svm_attribute_pair_t& pair) {
        const std::lock_guard lock(mutex_);
        const auto common = [&](uint64_t if_mixed, auto property) -> uint64_t {
            const auto ranges = cover(pages);
            const uint64_t first = property(ranges.begin()->second);
            for (const auto& [begin, advice] : ranges) {
                if (property(advice) != first) return if_mixed;
            }
            return first;
        };
        switch (pair.attribute) {
        case HSA_AMD_SVM_ATTRIB_GLOBAL_FLAG:
            pair.value = common(HSA_AMD_SVM_GLOBAL_FLAG_INDETERMINATE, [](const Advice& advice) -> uint64_t {
                return advice.fine_grained ? HSA_AMD_SVM_GLOBAL_FLAG_FINE_GRAINED
                                           : HSA_AMD_SVM_GLOBAL_FLAG_COARSE_GRAINED;
            });
            break;
        case HSA_AMD_SVM_ATTRIB_READ_MOSTLY:
            pair.value = common(0, [](const Advice& advice) -> uint64_t { return advice.read_mostly; });
            break;
        case HSA_AMD_SVM_ATTRIB_PREFERRED_LOCATION:
            pair.value = common(0, std::mem_fn(&Advice::preferred_location));
            break;
        case HSA_AMD_SVM_ATTRIB_PREFETCH_LOCATION:
            pair.value = common(0, std::mem_fn(&Advice::prefetch_location));
            break;
        case HSA_AMD_SVM_ATTRIB_ACCESS_QUERY:
            pair.attribute = common(HSA_AMD_SVM_ATTRIB_AGENT_NO_ACCESS,
                                    [&](const Advice& advice) { return advice.access_of(pair.value); });
            break;
        default: unknown_attribute(pair.attribute);
        }
    }

    void forget(Pages pages) {
        const std::lock_guard lock(mutex_);
        const auto ranges = cover(pages);
        ranges_.erase(ranges.begin(), ranges.end());
    }

private:
    using Ranges = std::map<uint64_t, Advice>;
    struct Cover {
        Ranges::iterator first, last;
        Ranges::iterator begin() const { return first; }
        Ranges::iterator end() const { return last; }
    };

    /// Entries that cover exactly these pages.
    Cover cover(Pages pages) {
        split_at(ranges_, pages.begin);
        split_at(ranges_, pages.end);
        for (uint64_t address = pages.begin; address < pages.end; address += ranges_[address].size) {
            const auto next = ranges_.lower_bound(address);
            const uint64_t gap_end = next != ranges_.end() ? std::min(next->first, pages.end) : pages.end;
            if (gap_end != address) ranges_[address].size = gap_end - address;
        }
        return {ranges_.find(pages.begin), ranges_.lower_bound(pages.end)};
    }

    std::mutex mutex_;
    Ranges ranges_;
};

ManagedMemory& managed_memory() {
    static auto* const instance = new ManagedMemory;
    return *instance;
}

}  // namespace
}  // namespace zluda::softgpu

using namespace zluda::softgpu;

hsa_status_t hsa_amd_svm_attributes_set(void* pointer, size_t size, hsa_amd_svm_attribute_pair_t* pairs, size_t count) {
    return guarded([&] {
        const Pages pages(pointer, size);
        const bool grants_access = count != 0 && pairs[0].attribute == HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE;
        if (grants_access && !pages.are_marked()) {
            managed_memory().forget(pages);
        } else {
            pages.mark();
        }
        managed_memory().set(pages, {pairs, count});
    });
}

hsa_status_t hsa_amd_svm_attributes_get(void* pointer, size_t size, hsa_amd_svm_attribute_pair_t* pairs, size_t count) {
    return guarded([&] {
        for (auto& pair : std::span(pairs, count)) managed_memory().get({pointer, size}, pair);
    });
}

hsa_status_t hsa_amd_svm_prefetch_async(void* pointer, size_t size, hsa_agent_t agent, uint32_t dependency_count,
                                        const hsa_signal_t* dependencies, hsa_signal_t completion) {
    return guarded([&] {
        const hsa_amd_svm_attribute_pair_t location{HSA_AMD_SVM_ATTRIB_PREFETCH_LOCATION,
                                                    agent_of(agent).handle().handle};
        const Pages pages(pointer, size);
        pages.mark();
        managed_memory().set(pages, {&location, 1});
        runtime().copy_engine.after({dependencies, dependencies + dependency_count},
                                    [completion] { Signal::complete(completion, now()); });
    });
}
