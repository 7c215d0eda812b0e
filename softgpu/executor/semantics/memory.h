// Memory accesses in general: one lane at a time, with every check. transfer.cpp has the fast paths.
#pragma once

#include <vector>

#include "softgpu/executor/semantics/atomics.h"

namespace zluda::softgpu {

/// The second dword of the buffer descriptor by which RDNA2 reaches scratch: swizzling is on, and the base is small.
inline constexpr u32 kScratchDescriptorMark = 1U << 31;

enum class Space : u8 { global, flat, scratch, lds };

/// The detail of a step that accesses memory for each lane. Its sources are the vector address, the scalar base (kZero
/// if none), the data and an atomic's second source; its immediate is the offset. Narrow loads fill up with zeros.
struct Access {
    enum class Kind : u8 { load, store, atomic, returning_atomic };

    Space space{};
    Kind kind{};
    u8 bytes = 0;
    u8 alignment = 1;  ///< A lane whose address is not a multiple of this faults.
    Atomic atomic;
};

/// One host thread's view of the address space, for the length of a dispatch.
class Memory {
public:
    Memory(const AddressSpace& space, const Options& options) : space_(space), options_(options) {}

    /// Allocations may have changed since the last dispatch.
    void forget();

    /// The region that holds `address`, or null. An instruction mostly returns to the region that it used last.
    SOFTGPU_INLINE const Region* find(const Step* step, u64 address) {
        Region& hint = hints_[reinterpret_cast<uintptr_t>(step) / sizeof(Step) % kHints];
        if (address - hint.begin < hint.size) [[likely]]
            return &hint;
        return look_up(address, hint) ? &hint : nullptr;
    }

    const AddressSpace& space() const { return space_; }
    const Options& options() const { return options_; }

private:
    static constexpr size_t kHints = 64;

    bool look_up(u64 address, Region& found);

    const AddressSpace& space_;
    const Options& options_;
    Region hints_[kHints];
    std::vector<Region> recent_;
};

void run_access(Wave& wave, const Step* step);

/// For s_load. The sources are the base and an offset, and the immediate is another offset.
Handler scalar_load_handler(u32 dwords);

/// Takes the operands of an s_load, which would silently ignore the low bits.
void check_scalar_alignment(Wave& wave, const Step* step);

/// For s_buffer_load: likewise, but the base is a buffer descriptor and the third constant is the number of dwords.
void run_scalar_buffer_load(Wave& wave, const Step* step);

}  // namespace zluda::softgpu
