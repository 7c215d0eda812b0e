// What the generated entry points are made of.
#pragma once

#include <atomic>

#include "libcuda/api.h"
#include "libcuda/thread_state.h"

namespace zluda::driver {

/// An API call in progress. Throws before cuInit, after fork and once the process is exiting.
class Call {
public:
    Call();
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call() { counter_.fetch_sub(1, std::memory_order_release); }

private:
    std::atomic<int>& counter_;
};

/// Makes stream 0 stand for CU_STREAM_PER_THREAD, as in the _ptds and _ptsz functions.
class PerThreadDefaultStream {
public:
    PerThreadDefaultStream() { this_thread.default_stream_is_own = true; }
    PerThreadDefaultStream(const PerThreadDefaultStream&) = delete;
    PerThreadDefaultStream& operator=(const PerThreadDefaultStream&) = delete;
    ~PerThreadDefaultStream() { this_thread.default_stream_is_own = false; }
};

/// Logs the exception that is being handled and returns its code.
CUresult report_failure(const char* function);

/// The whole of a function that is not supported.
CUresult refuse(const char* function, CUresult error, const char* reason) noexcept;

/// False once HIP must not be called any more.
bool is_running() noexcept;

}  // namespace zluda::driver
