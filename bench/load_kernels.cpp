// load_kernels [FILE.ptx KERNEL]...: gets each kernel ready to launch, as the CUDA runtime does before a first launch.
// Prints the CPU milliseconds that this took in this process.
#include <ctime>

#include "bench/driver_bench.h"

int main(int argc, char** argv) {
    using zluda::bench::check;
    CUcontext context = nullptr;
    CUdeviceptr word = 0;
    check(cuInit(0));
    check(cuDevicePrimaryCtxRetain(&context, 0));
    check(cuCtxSetCurrent(context));
    // HIP finishes its own start with its first work.
    check(cuMemAlloc(&word, 4));
    check(cuMemsetD32(word, 0, 1));
    check(cuCtxSynchronize());

    const std::clock_t start = std::clock();
    for (int index = 1; index + 1 < argc; index += 2) {
        CUlibrary library = nullptr;
        CUkernel kernel = nullptr;
        CUfunction function = nullptr;
        check(cuLibraryLoadFromFile(&library, argv[index], nullptr, nullptr, 0, nullptr, nullptr, 0));
        check(cuLibraryGetKernel(&kernel, library, argv[index + 1]));
        check(cuKernelGetFunction(&function, kernel));
        check(cuFuncLoad(function));
    }
    std::printf("%f\n", 1000.0 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
}
