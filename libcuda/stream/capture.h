// What streams and events need to know of stream capture, which libcuda/graph/ implements.
#pragma once

#include <set>

#include "libcuda/sharing/semaphore.h"
#include "libcuda/stream/operation.h"
#include "libcuda/stream/stream.h"

namespace zluda::driver {

class Device;
class Event;

class Capture {
public:
    virtual ~Capture() = default;

    /// Adds a valid operation behind the stream's earlier ones.
    virtual void record(Stream& stream, const Operation& operation) = 0;
    virtual void record(Stream& stream, const SemaphoreSignals& signals) = 0;
    virtual void record(Stream& stream, const SemaphoreWaits& waits) = 0;
    virtual CUdeviceptr record_allocation(Stream& stream, const Device& device, const std::set<CUdevice>& peers,
                                          size_t size) = 0;
    virtual void record_free(Stream& stream, CUdeviceptr address) = 0;
    /// cuEventRecordWithFlags on a stream of this capture.
    virtual void record_event(Stream& stream, Event& event, unsigned flags) = 0;
    /// cuStreamWaitEvent, where the stream is in this capture, or is in none and the event was recorded in this one.
    virtual void wait_for_event(Stream& stream, Event& event, unsigned flags) = 0;

    /// The program did what a capture forbids.
    virtual void invalidate() = 0;
    /// A stream of this capture is being destroyed. Must call no HIP function.
    virtual void abandon(Stream& stream) = 0;
};

/// For calls that a graph would not repeat, such as cuMemAlloc. If the mode of a running capture forbids them to this
/// thread, it invalidates that capture and throws CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED.
void refuse_unsafe_call_during_capture();

/// For calls that involve all of a context's streams. Invalidates their captures and throws, if there are any.
void refuse_during_any_capture(Context& context);

template <typename Work>
void enqueue(Stream& stream, const Work& work) {
    const std::shared_ptr<Capture> capture = stream.capture();
    try {
        validate(work);
    } catch (const Error&) {
        if (capture != nullptr) capture->invalidate();
        throw;
    }
    if (capture != nullptr) return capture->record(stream, work);
    submit(stream, work);
}

}  // namespace zluda::driver
