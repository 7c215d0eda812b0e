#include "libcuda/stream/queue.h"

namespace zluda::driver {

// Should another thread record the marker in between, the wait only covers more.
void Queue::precede(hip::Stream waiter) const {
    check(hip::EventRecord(marker, stream));
    check(hip::StreamWaitEvent(waiter, marker, 0));
}

std::unique_ptr<Queue> QueuePool::take(const Queue::Kind& kind) {
    {
        const std::lock_guard lock(mutex_);
        if (auto idle = idle_.extract(kind)) return std::move(idle.mapped());
    }
    auto queue = std::make_unique<Queue>();
    queue->kind = kind;
    const auto& [priority, mask] = kind;
    check(mask.empty() ? hip::StreamCreateWithPriority(&queue->stream, CU_STREAM_NON_BLOCKING, priority)
                       : hip::ExtStreamCreateWithCUMask(&queue->stream, mask.size(), mask.data()));
    check(hip::EventCreateWithFlags(&queue->marker, CU_EVENT_DISABLE_TIMING));
    return queue;
}

void QueuePool::give_back(std::unique_ptr<Queue> queue) {
    const std::lock_guard lock(mutex_);
    const Queue::Kind& kind = queue->kind;
    idle_.emplace(kind, std::move(queue));
}

}  // namespace zluda::driver
