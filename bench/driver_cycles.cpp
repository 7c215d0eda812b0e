// Loads a module, launches its kernel and unloads it, 10,000 times. Exits with 1 if memory grows.
#include <unistd.h>

#include <chrono>
#include <fstream>

#include "bench/driver_bench.h"

namespace {

using zluda::bench::check;

constexpr const char* kPtx = R"(
.version 8.0
.target sm_86
.address_size 64
.global .u32 step = 1;
.visible .entry add_step(.param .u64 total) {
    .reg .b32 %r; .reg .b64 %p;
    ld.param.u64 %p, [total];
    ld.global.u32 %r, [step];
    red.global.add.u32 [%p], %r;
    ret;
})";

struct Usage {
    long host_kib = 0;
    long device_kib = 0;
};

Usage usage() {
    long pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    size_t free = 0;
    size_t total = 0;
    check(cuMemGetInfo(&free, &total));
    return {pages * sysconf(_SC_PAGESIZE) / 1024, static_cast<long>((total - free) / 1024)};
}

void cycle(CUdeviceptr total) {
    CUmodule module = nullptr;
    CUfunction function = nullptr;
    void* parameters[] = {&total};
    check(cuModuleLoadData(&module, kPtx));
    check(cuModuleGetFunction(&function, module, "add_step"));
    check(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, parameters, nullptr));
    check(cuModuleUnload(module));
}

}  // namespace

int main() {
    constexpr int kWarmUp = 10'000;  // The pages of HIP's queues become resident as they are first used.
    constexpr int kCycles = 10'000;
    constexpr long kToleratedKib = 1024;
    zluda::bench::use_primary_context();
    CUdeviceptr total = 0;
    check(cuMemAlloc(&total, sizeof(int)));
    check(cuMemsetD32(total, 0, 1));
    for (int round = 0; round < kWarmUp; ++round) cycle(total);

    const Usage before = usage();
    const auto start = std::chrono::steady_clock::now();
    for (int round = 0; round < kCycles; ++round) cycle(total);
    const std::chrono::duration<double, std::micro> elapsed = std::chrono::steady_clock::now() - start;
    const Usage after = usage();

    int launches = 0;
    check(cuMemcpyDtoH(&launches, total, sizeof(launches)));
    std::printf("%d cycles, %.0f us each\n", launches - kWarmUp, elapsed.count() / kCycles);
    std::printf("resident memory %ld -> %ld KiB\n", before.host_kib, after.host_kib);
    std::printf("device memory   %ld -> %ld KiB\n", before.device_kib, after.device_kib);
    const bool is_flat =
        after.host_kib - before.host_kib <= kToleratedKib && after.device_kib - before.device_kib <= kToleratedKib;
    return is_flat && launches == kWarmUp + kCycles ? 0 : 1;
}
