// The HIP streams beneath ours. They are lent out and last until the process exits, since hipStreamDestroy waits for
// the work and leaves the events that were recorded there with a dangling pointer. Making one also costs a megabyte.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "libcuda/error.h"

namespace zluda::driver {

class Assistant;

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
    std::once_flag has_assistant;
    Assistant* assistant = nullptr;  ///< See defer().
};

class QueuePool {
public:
    /// On the device that is bound.
    std::unique_ptr<Queue> take(const Queue::Kind& kind);
    /// It must be idle. Calls no HIP function.
    void give_back(std::unique_ptr<Queue> queue);

    /// For the driver's own copies. It never waits for the program's streams.
    hip::Stream service_stream();

    bool is_all_idle();
    /// For the end of the process, when no other thread is inside HIP.
    void destroy_all();

private:
    std::mutex mutex_;
    std::vector<hip::Stream> all_;
    hip::Stream service_stream_ = nullptr;
    std::multimap<Queue::Kind, std::unique_ptr<Queue>> idle_;
};

}  // namespace zluda::driver
