// An event: a place in a stream that can be waited for and timed.
#pragma once

#include "libcuda/object.h"

namespace zluda::driver {

class Capture;
class Context;
class Stream;

class Event : public ObjectWithHandle<Event, CUevent> {
public:
    /// Takes `event` over.
    Event(Context& context, unsigned flags, hip::Event event);
    ~Event() override;

    Context& context() const { return *context_; }
    unsigned flags() const { return flags_; }
    hip::Event hip_event() const { return event_; }

    /// These go straight to HIP, whether or not the stream is being captured.
    void record(Stream& stream);
    void hold_up(Stream& stream) const;
    /// A fault is left for Context::after_wait.
    void wait() const;

    /// The capture that the event was last recorded in, if it was and that still exists. The capture sets it.
    std::shared_ptr<Capture> capture() const;
    void set_capture(const std::shared_ptr<Capture>& capture);

private:
    const std::shared_ptr<Context> context_;
    const unsigned flags_;
    const hip::Event event_;
    std::atomic<const void*> recording_thread_ = nullptr;

    std::atomic<bool> is_captured_ = false;
    mutable std::mutex mutex_;
    std::weak_ptr<Capture> capture_;
};

}  // namespace zluda::driver
