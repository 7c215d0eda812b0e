// What the benchmarks of the driver share.
#pragma once

#include <cuda.h>

#include <cstdio>
#include <cstdlib>

namespace zluda::bench {

/// For the results of CUDA and of HIP, which are both 0 on success.
template <typename Result>
void check(Result result, int line = __builtin_LINE()) {
    if (static_cast<int>(result) == 0) return;
    std::fprintf(stderr, "the call in line %d failed with %d\n", line, static_cast<int>(result));
    std::exit(2);
}

inline void use_primary_context() {
    CUcontext context = nullptr;
    check(cuInit(0));
    check(cuDevicePrimaryCtxRetain(&context, 0));
    check(cuCtxSetCurrent(context));
}

}  // namespace zluda::bench
