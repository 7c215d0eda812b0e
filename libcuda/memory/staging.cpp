#include "libcuda/memory/staging.h"

#include <cstring>

#include "libcuda/memory/allocation.h"
#include "libcuda/stream/stream.h"

namespace zluda::driver {

bool Staging::take(Buffer& buffer) {
    constexpr size_t kMostBuffers = 128;
    const std::lock_guard lock(mutex_);
    if (!buffers_.empty()) {
        buffer = buffers_.front();
        buffers_.pop_front();
        if (hip::EventQuery(buffer.is_free) == hip::Error::success) return true;
        buffers_.push_back(buffer);
    }
    if (allocated_ == kMostBuffers) return false;
    check(hip::HostMalloc(&buffer.memory, kLargestCopy, CU_MEMHOSTALLOC_DEVICEMAP));
    check(hip::EventCreateWithFlags(&buffer.is_free, CU_EVENT_DISABLE_TIMING));
    ++allocated_;
    return true;
}

bool Staging::try_upload(Stream& stream, CUdeviceptr target, const void* source, size_t size) {
    const Stream::Submission submission(stream);
    Buffer buffer;
    if (!take(buffer)) return false;
    std::memcpy(buffer.memory, source, size);
    const hip::Error copied =
        hip::MemcpyAsync(to_pointer(target), buffer.memory, size, hip::CopyKind::inferred, submission);
    check(hip::EventRecord(buffer.is_free, submission));
    const std::lock_guard lock(mutex_);
    buffers_.push_back(buffer);
    check(copied);
    return true;
}

}  // namespace zluda::driver
