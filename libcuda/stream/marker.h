// An event of the driver's own.
#pragma once

#include <memory>
#include <mutex>

#include "libcuda/error.h"

namespace zluda::driver {

class Device;
class Stream;

/// Unlike an Event, it has no handle and no context, and can move from one device to another.
class Marker {
public:
    Marker() = default;
    Marker(const Marker&) = delete;
    Marker& operator=(const Marker&) = delete;
    ~Marker();

    void record(Stream& stream);
    void hold_up(Stream& stream) const;
    /// True if it was never recorded, or if the work before it has failed.
    bool is_reached() const;

private:
    mutable std::mutex mutex_;
    const Device* device_ = nullptr;
    hip::Event event_ = nullptr;
};

/// Lets go of `resources` once the marker is reached: now, or later on a thread of the driver's.
void keep_until(std::shared_ptr<const Marker> marker, std::shared_ptr<void> resources);

}  // namespace zluda::driver
