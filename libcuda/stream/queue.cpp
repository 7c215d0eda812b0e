#include "libcuda/stream/queue.h"

#include <algorithm>
#include <utility>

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
    const std::lock_guard lock(mutex_);
    all_.push_back(queue->stream);
    return queue;
}

hip::Stream QueuePool::service_stream() {
    const std::lock_guard lock(mutex_);
    // Only streams of one priority share hardware queues, and CUDA has no priority below normal.
    if (service_stream_ == nullptr) {
        check(hip::StreamCreateWithPriority(&service_stream_, CU_STREAM_NON_BLOCKING, hip::kLowPriority));
        all_.push_back(service_stream_);
    }
    return service_stream_;
}

bool QueuePool::is_all_idle() {
    // A query can wait for a HIP call in another thread, so the lock is not held.
    std::unique_lock lock(mutex_);
    const std::vector<hip::Stream> streams = all_;
    lock.unlock();
    return std::ranges::none_of(streams,
                                [](hip::Stream stream) { return hip::StreamQuery(stream) == hip::Error::not_ready; });
}

void QueuePool::destroy_all() {
    const std::lock_guard lock(mutex_);
    for (const hip::Stream stream : std::exchange(all_, {})) hip::StreamDestroy(stream);
}

void QueuePool::give_back(std::unique_ptr<Queue> queue) {
    const std::lock_guard lock(mutex_);
    const Queue::Kind& kind = queue->kind;
    idle_.emplace(kind, std::move(queue));
}

}  // namespace zluda::driver
