// Many threads that make, use and destroy everything at once. It is meant for the tsan and asan presets too.
#include <thread>

#include "tests/libcuda/fixture.h"

namespace zluda::test {
namespace {

constexpr int kThreads = 16;
constexpr uint32_t kRounds = 6;

const std::string kKernels =
    ptx_module(".global .u32 offset = 1000;\n" +
               ptx_kernel("add", "ld.global.u32 %r0, [offset]; add.u32 %r0, %r0, %v; red.global.add.u32 [%p], %r0;"));

void use_current_context(CUkernel shared_kernel, uint32_t value) {
    const CUmodule module = load(kKernels);
    const CUstream stream = new_stream(value % 2);
    const CUevent event = new_event();
    const CUdeviceptr total = device_words({0});
    uint32_t* const result = pinned_words({0});

    OK(cuMemcpyHtoDAsync(total, &value, 4, stream));
    OK(launch(function_of(module, "add"), total, value, stream));
    OK(cuEventRecord(event, stream));
    OK(cuStreamWaitEvent(CU_STREAM_PER_THREAD, event, 0));
    OK(launch(reinterpret_cast<CUfunction>(shared_kernel), total, value, CU_STREAM_PER_THREAD));
    OK(cuStreamDestroy(stream));
    OK(cuMemcpyDtoH(result, total, 4));
    EXPECT_EQ(*result, 2000 + 3 * value);

    FAILS(INVALID_VALUE, cuMemFree(total + 1));
    OK(cuMemFreeHost(result));
    OK(cuMemFree(total));
    OK(cuEventDestroy(event));
    OK(cuModuleUnload(module));
}

void work(CUkernel shared_kernel, uint32_t thread) {
    for (uint32_t round = 0; round < kRounds; ++round) {
        const uint32_t value = thread * kRounds + round;
        if ((thread + round) % 3 == 0) {
            CUcontext own = nullptr;
            OK(cuCtxCreate(&own, nullptr, 0, 0));
            use_current_context(shared_kernel, value);
            OK(cuCtxDestroy(own));
        } else {
            use_primary_context();
            use_current_context(shared_kernel, value);
            OK(cuCtxSetCurrent(nullptr));
            OK(cuDevicePrimaryCtxRelease(0));
        }
    }
}

TEST(Threads, MakeUseAndDestroyEverythingAtOnce) {
    OK(cuInit(0));
    CUlibrary library = nullptr;
    CUkernel kernel = nullptr;
    OK(cuLibraryLoadData(&library, kKernels.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
    OK(cuLibraryGetKernel(&kernel, library, "add"));
    std::vector<std::thread> threads;
    threads.reserve(kThreads);
    for (uint32_t thread = 0; thread < kThreads; ++thread) threads.emplace_back(work, kernel, thread);
    for (std::thread& thread : threads) thread.join();
    OK(cuLibraryUnload(library));
}

}  // namespace
}  // namespace zluda::test
