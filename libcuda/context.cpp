#include "libcuda/context.h"

#include <chrono>
#include <thread>

#include "libcuda/memory/allocation.h"
#include "libcuda/memory/pool.h"
#include "libcuda/stream/stream.h"
#include "libcuda/thread_state.h"

namespace zluda::driver {

Context::Context(Device& device) : device_(device) {}

Context::Context(Device& device, Partition partition)
    : home_(partition.primary.get()), device_(device), partition_(std::move(partition)) {}

Context& Context::active(CUcontext handle) {
    const CUcontext current = this_thread.context;
    const CUcontext wanted = handle != nullptr ? handle : current;
    require(wanted != nullptr, CUDA_ERROR_INVALID_CONTEXT, "no context is current on this thread");
    Context* context = find(wanted);
    require(context != nullptr || wanted == current, CUDA_ERROR_INVALID_CONTEXT, "the handle names no context");
    require(context != nullptr && context->is_active_, CUDA_ERROR_CONTEXT_IS_DESTROYED, "the context is destroyed");
    return *context;
}

Context& Context::usable(CUcontext handle) {
    Context& context = active(handle);
    context.use();
    return context;
}

void Context::use_current_if_any() {
    if (this_thread.context != nullptr) usable();
}

void Context::prepare_or_refuse() {
    require(is_active_, CUDA_ERROR_CONTEXT_IS_DESTROYED, "the context is destroyed");
    require(!this_thread.in_host_function, CUDA_ERROR_NOT_PERMITTED, "a host function must not call CUDA");
    device_.bind();
    if (sticky_error() != CUDA_SUCCESS) home().report_fault();
}

void Context::activate() {
    id_ = new_unique_id();
    streams_.open();
    if (partition_.primary) {
        const std::lock_guard lock(home().mutex_);
        std::erase_if(home().green_contexts_, [](const auto& green) { return green.expired(); });
        home().green_contexts_.push_back(share());
    }
    is_active_ = true;
}

void Context::deactivate() {
    if (!is_active_) return;
    require(!this_thread.in_host_function, CUDA_ERROR_NOT_PERMITTED, "a host function must not call CUDA");
    device_.bind();
    wait();
    runtime_.print_output();
    // The CUDA runtime's destructors still use the context.
    storage_.clear(handle());
    device_.bind();

    objects_.destroy_all();
    streams_.close();
    free_allocations_of(handle());
    runtime_.release();
    descriptors_.release();
    is_active_ = false;
    error_ = CUDA_SUCCESS;
    is_fault_reported_ = false;
    with_settings([](Settings& settings) { settings = {}; });
}

void Context::retire() {
    deactivate();
    Object::retire();
}

std::vector<std::shared_ptr<Stream>> Context::all_streams() {
    std::vector<std::shared_ptr<Stream>> all = streams_.all();
    const std::lock_guard lock(mutex_);
    for (const std::weak_ptr<Context>& entry : green_contexts_) {
        const std::shared_ptr<Context> green = entry.lock();
        if (green == nullptr) continue;
        for (std::shared_ptr<Stream>& stream : green->streams_.all()) all.push_back(std::move(stream));
    }
    return all;
}

bool Context::is_idle() {
    for (const std::shared_ptr<Stream>& stream : all_streams()) {
        if (!stream->is_idle()) return false;
    }
    return true;
}

void Context::wait() {
    for (const std::shared_ptr<Stream>& stream : all_streams()) stream->wait();
    streams_.drop_finished();
}

void Context::after_wait() {
    release_idle_memory(device_);
    runtime().print_output();
    if (sticky_error() != CUDA_SUCCESS) home().report_fault();
}

void Context::poison(CUresult error) noexcept {
    CUresult none = CUDA_SUCCESS;
    home().error_.compare_exchange_strong(none, error);
}

CUresult Context::sticky_error() noexcept {
    Context& owner = home();
    if (const CUresult fault = owner.runtime_.fault(); fault != CUDA_SUCCESS) owner.poison(fault);
    return owner.error_;
}

void Context::note_wait_result(hip::Error result) noexcept {
    if (result != hip::Error::success && result != hip::Error::not_ready) poison(to_cuda(result));
}

void Context::report_fault() {
    if (!is_fault_reported_.exchange(true)) {
        // The kernel may still be writing its messages. It may also never end, if threads wait for the one that failed.
        const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
        while (!is_idle() && std::chrono::steady_clock::now() < deadline) {
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
        }
        runtime_.print_output();
    }
    fail(error_, "a kernel has failed in this context, which must be destroyed or reset");
}

}  // namespace zluda::driver
