// What a GPU's caches hide from a kernel that overwrites its own input.
//
// Workgroups that read what others of the dispatch write have a race. A GPU mostly forgives it: thousands start
// together, and each compute unit keeps the lines that it has read. Here one workgroup ends before the next begins, so
// the race would always be lost. Hence, if a kernel is given the same address twice, one cache's worth of memory there
// is copied before it starts, and Memory lets each workgroup read that copy for as long as a GPU might.
#pragma once

#include <memory>

#include "softgpu/executor/wave.h"

namespace zluda::softgpu {

class StaleLines {
public:
    StaleLines() = default;
    StaleLines(const AddressSpace& memory, u64 arguments, u32 argument_bytes);

    /// Read-only. Its size is 0 if nothing was copied.
    const Region& region() const { return region_; }

private:
    std::unique_ptr<std::byte[]> copy_;
    Region region_;
};

}  // namespace zluda::softgpu
