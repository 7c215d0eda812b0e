// Words of host memory through which the host, streams and kernels signal to each other.
#pragma once

#include <atomic>
#include <functional>

#include "libcuda/error.h"

namespace zluda::driver {

class Stream;

struct SharedWord {
    /// The first word of `size` bytes, which every device can reach from now until the process ends.
    static SharedWord register_memory(void* memory, size_t size);

    SharedWord operator[](size_t index) const { return {host + index, device + index * sizeof(uint32_t)}; }

    std::atomic_ref<uint32_t> value() const { return std::atomic_ref(*host); }
    /// For counters, which may wrap around.
    bool has_reached(uint32_t count) const { return static_cast<int32_t>(value() - count) >= 0; }

    void write_in(Stream& stream, uint32_t value) const;
    void hold_up(Stream& stream, uint32_t count) const;

    uint32_t* host = nullptr;
    CUdeviceptr device = 0;
};

/// Starts as 0.
class OwnedWord : public SharedWord {
public:
    OwnedWord();
    OwnedWord(const OwnedWord&) = delete;
    OwnedWord& operator=(const OwnedWord&) = delete;
    ~OwnedWord();
};

/// Asks at once at first, then ever more rarely. Throws if the process exits meanwhile.
void poll_until(const std::function<bool()>& condition);

}  // namespace zluda::driver
