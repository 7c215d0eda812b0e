// The driver's life in a process: cuInit, fork and exit, and the way from exceptions to error codes.
#include "libcuda/entry.h"

#include <cxxabi.h>
#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "ext/hip/loader.h"
#include "libcuda/device.h"
#include "libcuda/device_runtime.h"
#include "libcuda/error.h"
#include "libcuda/error_log.h"
#include "libcuda/generated_tables.h"
#include "support/log.h"

namespace zluda::driver {
namespace {

constexpr std::atomic<Phase>& phase = Call::phase;

[[noreturn]] void fail_in(Phase now) {
    if (now == Phase::exiting) fail(CUDA_ERROR_DEINITIALIZED, "the process is exiting");
    fail(CUDA_ERROR_NOT_INITIALIZED, now == Phase::forked ? "a child of fork cannot use its parent's GPU; start it anew"
                                                          : "cuInit has not succeeded");
}

/// Whether no thread is inside HIP and no GPU has work.
bool is_quiet() {
    if (Call::is_any_in_progress()) return false;
    for (int ordinal = 0; ordinal < Device::count(); ++ordinal) {
        if (!Device::from(ordinal).queues().is_all_idle()) return false;
    }
    return true;
}

// Registered after HIP's own handlers, so it runs before them: HIP crashes if it is called while or after it shuts
// down.
void on_exit() {
    if (phase == Phase::forked) return;
    phase = Phase::exiting;
    if (this_thread.in_host_function) return;
    // The GPU's work may never end, nor a call that waits for it.
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
    while (!is_quiet()) {
        if (std::chrono::steady_clock::now() > deadline) return;
        std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
    // HIP's own thread tidies up after finished work, and nothing else makes HIP wait for it before shutting down.
    for (int ordinal = 0; ordinal < Device::count(); ++ordinal) Device::from(ordinal).queues().destroy_all();
}

void start() {
    hip::Library library;
    try {
        library = hip::load();
        hip::bind(library.handle);
    } catch (const std::runtime_error& problem) {
        fail_loudly(CUDA_ERROR_NO_DEVICE, problem.what());
    }
    const hip::Error result = hip::Init(0);
    if (result == hip::Error::no_device && std::getenv("CUDA_VISIBLE_DEVICES") != nullptr) {
        fail(CUDA_ERROR_NO_DEVICE, "CUDA_VISIBLE_DEVICES hides every GPU");
    }
    if (result != hip::Error::success) {
        fail_loudly(CUDA_ERROR_NO_DEVICE, concat("the HIP runtime ", library.path, " finds no GPU (error ",
                                                 static_cast<int>(result), "); `zluda info` may tell why"));
    }
    if (library.softgpu != nullptr) watch_software_gpu(library.softgpu);
    Device::discover();
    log::info("using ", library.path, " with ", Device::count(), " device(s)");

    pthread_atfork(nullptr, nullptr, [] { phase = Phase::forked; });
    require(std::atexit(on_exit) == 0, CUDA_ERROR_OUT_OF_MEMORY, "no exit handler can be registered");
    phase = Phase::running;
}

void note_failure(const char* function, CUresult error, const char* reason) noexcept try {
    const std::string message = concat(function, " returned ", error_name(error), ": ", reason);
    log::warning(message);
    // After fork, a lock may belong to a thread that is no more.
    if (phase != Phase::forked) add_to_error_log(message);
} catch (...) {  // NOLINT(bugprone-empty-catch): the caller still gets the code.
}

}  // namespace

Call::Counter Call::counters_[];

void Call::refuse(Phase now) {
    --counter_;
    fail_in(now);
}

bool Call::is_any_in_progress() {
    return std::ranges::any_of(counters_, [](const Counter& counter) { return counter.calls > 0; });
}

bool is_running() noexcept { return phase == Phase::running; }

CUresult report_failure(const char* function) {
    try {
        throw;
    } catch (const Error& error) {
        note_failure(function, error.code(), error.what());
        return error.code();
    } catch (const std::bad_alloc&) {
        note_failure(function, CUDA_ERROR_OUT_OF_MEMORY, "the host is out of memory");
        return CUDA_ERROR_OUT_OF_MEMORY;
    } catch (const std::exception& error) {
        log::error(function, " failed unexpectedly; please report it: ", error.what());
        return CUDA_ERROR_UNKNOWN;
    } catch (const __cxxabiv1::__forced_unwind&) {
        throw;  // The thread is being cancelled.
    } catch (...) {
        return CUDA_ERROR_UNKNOWN;
    }
}

CUresult refuse(const char* function, CUresult error, const char* reason) noexcept {
    note_failure(function, error, reason);
    return error;
}

void api::cuInit(unsigned flags) {
    require_flags(flags, 0);
    if (const Phase now = phase; now == Phase::forked || now == Phase::exiting) fail_in(now);
    // A process gets one try, since HIP does.
    static const Error* const failure = []() -> const Error* {
        try {
            start();
            return nullptr;
        } catch (const Error& error) {
            return new Error(error);
        }
    }();
    if (failure != nullptr) fail(failure->code(), failure->what());
}

void api::cuDriverGetVersion(int* version) { deref(version) = CUDA_VERSION; }

}  // namespace zluda::driver
