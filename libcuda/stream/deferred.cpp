#include "libcuda/stream/deferred.h"

#include <condition_variable>
#include <deque>
#include <thread>
#include <utility>

#include "libcuda/context.h"
#include "libcuda/entry.h"
#include "libcuda/stream/shared_word.h"
#include "libcuda/stream/stream.h"

namespace zluda::driver {

/// The thread that does the deferred work of one queue. The two take turns: the queue announces that it has arrived at
/// a task, and waits until the thread has marked the task as done.
class Assistant {
public:
    Assistant() { std::thread(&Assistant::run, this).detach(); }

    void add(Stream& stream, DeferredWork work) {
        const std::lock_guard lock(mutex_);
        const uint32_t number = ++added_;
        arrived_.write_in(stream, number);
        tasks_.push_back({number, stream.context().share(), std::move(work)});
        has_tasks_.notify_one();
        done_.hold_up(stream, number);
    }

private:
    struct Task {
        uint32_t number;
        std::shared_ptr<Context> context;
        DeferredWork work;
    };

    Task next_task() {
        std::unique_lock lock(mutex_);
        has_tasks_.wait(lock, [&] { return !tasks_.empty(); });
        Task task = std::move(tasks_.front());
        tasks_.pop_front();
        return task;
    }

    void perform(Task& task) {
        const Call call;
        Context& context = *task.context;
        poll_until([&] { return arrived_.has_reached(task.number) || context.sticky_error() != CUDA_SUCCESS; });
        if (context.sticky_error() != CUDA_SUCCESS) return;
        context.device().bind();
        // No stream of the program's has this priority, so the stand-in shares no hardware queue with one that waits.
        Stream stand_in(context, CU_STREAM_NON_BLOCKING, hip::kLowPriority);
        try {
            std::exchange(task.work, nullptr)(stand_in);
        } catch (...) {
            stand_in.wait();
            throw;
        }
        stand_in.wait();
    }

    [[noreturn]] void run() {
        for (;;) {
            Task task = next_task();
            try {
                perform(task);
            } catch (...) {
                if (is_running()) task.context->poison(report_failure("deferred work of a stream"));
            }
            done_.value() = task.number;
        }
    }

    const OwnedWord arrived_;
    const OwnedWord done_;

    std::mutex mutex_;
    std::condition_variable has_tasks_;
    std::deque<Task> tasks_;
    uint32_t added_ = 0;
};

void defer(Stream& stream, DeferredWork work) {
    Queue& queue = stream.submit().queue();
    std::call_once(queue.has_assistant, [&] { queue.assistant = new Assistant; });
    queue.assistant->add(stream, std::move(work));
}

}  // namespace zluda::driver
