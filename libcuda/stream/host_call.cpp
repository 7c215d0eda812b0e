// Functions of the program that run on the host, in stream order.
#include "libcuda/context.h"
#include "libcuda/stream/capture.h"
#include "libcuda/thread_state.h"

namespace zluda::driver {
namespace {

/// Has HIP's thread call `action` with the context's sticky error.
template <typename Action>
void call_in_order(Stream& stream, Action action) {
    struct Pending {
        std::shared_ptr<Context> context;
        Action action;
    };
    const auto run = [](void* data) {
        const std::unique_ptr<Pending> pending(static_cast<Pending*>(data));
        this_thread.in_host_function = true;
        pending->action(pending->context->sticky_error());
        this_thread.in_host_function = false;
    };
    auto pending = std::make_unique<Pending>(stream.context().share(), action);
    check(hip::LaunchHostFunc(stream.submit(), run, pending.get()));
    std::ignore = pending.release();
}

}  // namespace

void validate(const HostCall& call) { require(call.fn != nullptr, "the function is null"); }

void submit(Stream& stream, const HostCall& call) {
    call_in_order(stream, [call](CUresult error) {
        if (error == CUDA_SUCCESS) call.fn(call.userData);
    });
}

void api::cuLaunchHostFunc(CUstream stream, CUhostFn function, void* data) {
    enqueue(Stream::from(stream), HostCall{function, data});
}

void api::cuStreamAddCallback(CUstream handle, CUstreamCallback callback, void* data, unsigned flags) {
    Stream& stream = Stream::from(handle);
    require(callback != nullptr, "the callback is null");
    require_flags(flags, 0);
    stream.refuse_during_capture();
    call_in_order(stream, [=](CUresult error) { callback(handle, error, data); });
}

}  // namespace zluda::driver
