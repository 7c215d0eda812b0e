#include "libcuda/stream/marker.h"

#include <condition_variable>
#include <list>
#include <thread>

#include "libcuda/context.h"
#include "libcuda/entry.h"
#include "libcuda/stream/stream.h"

namespace zluda::driver {
namespace {

/// It polls, since a HIP callback would hold up the stream and must not call HIP.
class Keeper {
public:
    struct Kept {
        std::shared_ptr<const Marker> marker;
        std::shared_ptr<void> resources;
    };

    Keeper() { std::thread(&Keeper::run, this).detach(); }

    void add(Kept kept) {
        const std::lock_guard lock(mutex_);
        arrivals_.push_back(std::move(kept));
        has_arrivals_.notify_one();
    }

private:
    void run() {
        for (;; std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
            {
                std::unique_lock lock(mutex_);
                has_arrivals_.wait(lock, [&] { return !arrivals_.empty() || !kept_.empty(); });
                kept_.splice(kept_.end(), arrivals_);
            }
            try {
                const Call call;
                kept_.remove_if([](const Kept& kept) { return kept.marker->is_reached(); });
            } catch (const Error&) {
                return;  // The process is exiting.
            }
        }
    }

    std::mutex mutex_;
    std::condition_variable has_arrivals_;
    std::list<Kept> arrivals_;
    std::list<Kept> kept_;  ///< Only the thread touches these.
};

}  // namespace

Marker::~Marker() {
    if (event_ != nullptr && is_running()) hip::EventDestroy(event_);
}

void Marker::record(Stream& stream) {
    const Device& device = stream.context().device();
    const Stream::Submission submission(stream);
    const std::lock_guard lock(mutex_);
    if (device_ != &device) {
        device.bind();
        hip::Event event = nullptr;
        check(hip::EventCreateWithFlags(&event, CU_EVENT_DISABLE_TIMING));
        if (event_ != nullptr) hip::EventDestroy(event_);
        event_ = event;
        device_ = &device;
    }
    check(hip::EventRecord(event_, submission));
}

void Marker::hold_up(Stream& stream) const {
    const Stream::Submission submission(stream);
    const std::lock_guard lock(mutex_);
    if (event_ != nullptr) check(hip::StreamWaitEvent(submission, event_, 0));
}

bool Marker::is_reached() const {
    const std::lock_guard lock(mutex_);
    return event_ == nullptr || hip::EventQuery(event_) != hip::Error::not_ready;
}

void keep_until(std::shared_ptr<const Marker> marker, std::shared_ptr<void> resources) {
    if (marker->is_reached()) return;
    static Keeper& keeper = *new Keeper;
    keeper.add({std::move(marker), std::move(resources)});
}

}  // namespace zluda::driver
