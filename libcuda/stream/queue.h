// The HIP streams beneath ours. They are lent out and never destroyed, since hipStreamDestroy waits for the work and
// leaves the events that were recorded there with a dangling pointer. Making one also costs a megabyte.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "libcuda/error.h"

namespace zluda::driver {

/// A bit for each multiprocessor. Empty for all of them.
using ComputeUnitMask = std::vector<uint32_t>;

struct Queue {
    using Kind = std::pair<int, ComputeUnitMask>;  ///< With the priority.

    /// Makes `waiter` wait for all that is in this queue now.
    void precede(hip::Stream waiter) const;

    Kind kind;
    hip::Stream stream = nullptr;
    hip::Event marker = nullptr;
    std::once_flag has_grid_workspace;
    CUdeviceptr grid_workspace = 0;  ///< For cooperative launches.
};

class QueuePool {
public:
    /// On the device that is bound.
    std::unique_ptr<Queue> take(const Queue::Kind& kind);
    /// It must be idle. Calls no HIP function.
    void give_back(std::unique_ptr<Queue> queue);

private:
    std::mutex mutex_;
    std::multimap<Queue::Kind, std::unique_ptr<Queue>> idle_;
};

}  // namespace zluda::driver
