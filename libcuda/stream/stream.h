// A stream: ordered work in a context, on a HIP stream that it borrows at its first use.
#pragma once

#include <map>

#include "libcuda/object.h"
#include "libcuda/stream/queue.h"

namespace zluda::driver {

class Capture;
class Context;

class Stream : public ObjectWithHandle<Stream, CUstream> {
public:
    /// The HIP stream, for the calls of one piece of work. The work is counted when this ends.
    class Submission {
    public:
        explicit Submission(Stream& stream)
            : stream_(stream), queue_(stream.hip_stream_.load(std::memory_order_acquire)) {
            if (queue_ == nullptr) [[unlikely]]
                queue_ = stream.queue().stream;
            if (stream.is_blocking()) keep_order();
        }
        Submission(const Submission&) = delete;
        Submission& operator=(const Submission&) = delete;
        ~Submission() {
            ++stream_.submissions_;
            if (stream_.is_blocking()) count_blocking_work();
        }

        operator hip::Stream() const { return queue_; }
        Queue& queue() const { return stream_.queue(); }

    private:
        void keep_order();
        void count_blocking_work();

        Stream& stream_;
        hip::Stream queue_;
    };

    /// Use StreamSet::create.
    Stream(Context& context, unsigned flags, int priority);
    ~Stream() override;

    /// Understands the null, legacy and per-thread handles. The stream's context is made ready; see Context::use.
    static Stream& from(CUstream handle);

    /// Its work goes on. Calls no HIP function.
    void retire() override;

    Context& context() const { return *context_; }
    unsigned flags() const { return flags_; }
    int priority() const { return priority_; }
    uint64_t id() const { return id_; }
    bool is_blocking() const { return (flags_ & CU_STREAM_NON_BLOCKING) == 0; }
    bool is_legacy() const;

    /// The one way to HIP, which keeps the order with the legacy stream: hip::MemcpyAsync(..., stream.submit()).
    /// It pays no heed to a capture; see enqueue().
    Submission submit() { return Submission(*this); }

    /// Makes later work wait for what `other` has now.
    void wait_for(Stream& other);

    /// A further stream like this one, for a parallel part of a graph. It has no place in `context`'s StreamSet, so
    /// whoever uses it must make this stream wait for it.
    Stream& branch(Context& context, size_t index);

    /// These concern only the stream's own work. A fault is left for Context::after_wait.
    bool is_idle();
    void wait();

    /// As cuStreamSynchronize.
    void synchronize();

    /// Null unless the stream is part of a capture.
    std::shared_ptr<Capture> capture() const { return is_capturing_ ? locked_capture() : nullptr; }
    void set_capture(std::shared_ptr<Capture> capture);
    /// For work that a graph cannot hold: invalidates the capture, if there is one, and then throws.
    void refuse_during_capture() const;

    CUstreamAttrValue attribute(CUstreamAttrID key) const;
    void set_attribute(CUstreamAttrID key, const CUstreamAttrValue& value);

private:
    friend class StreamSet;

    Queue& queue();
    /// Makes `waiter` wait for this stream's work, unless that is known to be done.
    void precede(hip::Stream waiter);
    std::shared_ptr<Capture> locked_capture() const;

    // All that a launch or a copy needs of a stream is in this cache line.
    alignas(64) const std::shared_ptr<Context> context_;
    const unsigned flags_;
    std::atomic<bool> is_capturing_ = false;
    std::atomic<hip::Stream> hip_stream_ = nullptr;  ///< That of `queue_`.
    // Each counts submissions.
    std::atomic<uint64_t> submissions_ = 0;
    std::atomic<uint64_t> known_complete_ = 0;
    std::atomic<uint64_t> awaited_legacy_work_ = 0;
    uint64_t awaited_by_legacy_ = 0;  ///< Under the StreamSet's lock.

    const int priority_;
    const uint64_t id_ = new_unique_id();
    std::atomic<Queue*> queue_ = nullptr;
    mutable std::mutex mutex_;
    std::shared_ptr<Capture> capture_;
    std::map<CUstreamAttrID, CUstreamAttrValue> attributes_;
    std::map<std::pair<Context*, size_t>, std::unique_ptr<Stream>> branches_;
};

}  // namespace zluda::driver
