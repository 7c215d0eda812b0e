// The cost of a traced call. Run it with and without the tracer; it prints nanoseconds for each call.
//
//     zluda -- build/bench/trace_overhead
//     zluda --trace-output text --log-dir DIR -- build/bench/trace_overhead
#include <cuda.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <string>
#include <tuple>

namespace {

/// CPU time, the kernel's share included: the best of several rounds.
template <typename Call>
void measure(const char* name, Call call) {
    constexpr int kRounds = 10;
    constexpr int kCalls = 10'000;
    double best = 1e300;
    for (int round = 0; round < kRounds; ++round) {
        const std::clock_t start = std::clock();
        for (int count = 0; count < kCalls; ++count) call();
        best = std::min(best, static_cast<double>(std::clock() - start));
    }
    std::printf("%-22s %6.0f ns\n", name, best / CLOCKS_PER_SEC * 1e9 / kCalls);
}

}  // namespace

int main() {
    CUcontext context = nullptr;
    CUdeviceptr memory = 0;
    if (cuInit(0) != CUDA_SUCCESS || cuDevicePrimaryCtxRetain(&context, 0) != CUDA_SUCCESS ||
        cuCtxSetCurrent(context) != CUDA_SUCCESS || cuMemAlloc(&memory, 256) != CUDA_SUCCESS) {
        std::fputs("there is no CUDA device\n", stderr);
        return 1;
    }
    int value = 0;
    CUdeviceptr base = 0;
    size_t size = 0;
    measure("cuCtxGetCurrent", [&] { cuCtxGetCurrent(&context); });
    measure("cuDeviceGetAttribute", [&] { cuDeviceGetAttribute(&value, CU_DEVICE_ATTRIBUTE_WARP_SIZE, 0); });
    measure("cuMemGetAddressRange", [&] { cuMemGetAddressRange(&base, &size, memory); });

    // The floor: what it costs this machine to append a line to a file.
    const std::string line(80, 'x');
    const int file = fileno(std::tmpfile());
    measure("(write of one line)", [&] { std::ignore = write(file, line.data(), line.size()); });
}
