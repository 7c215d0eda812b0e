// HIP makes the caller wait for the stream before it copies from pageable memory. CUDA programs count on small copies
// returning at once, so those go through pinned buffers.
#pragma once

#include <deque>
#include <mutex>

#include "libcuda/error.h"

namespace zluda::driver {

class Stream;

/// One for each device.
class Staging {
public:
    static constexpr size_t kLargestCopy = 64 * 1024;

    /// False, with nothing done, if every buffer is in use.
    bool try_upload(Stream& stream, CUdeviceptr target, const void* source, size_t size);

private:
    struct Buffer {
        void* memory = nullptr;
        hip::Event is_free = nullptr;
    };

    bool take(Buffer& buffer);

    std::mutex mutex_;
    std::deque<Buffer> buffers_;  ///< The one used longest ago is first.
    size_t allocated_ = 0;
};

}  // namespace zluda::driver
