// Lets one source build with nvcc and with clang -x hip, and holds the harness the benchmarks share.
// The HIP half is self-contained: it needs neither HIP headers nor ROCm device libraries. It assumes
// 32-lane warps (on a wave64 target, shuffles act within each half).
#pragma once
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifdef __HIP__
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define COMPAT_FN static __device__ inline __attribute__((always_inline))

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x_ = 1, unsigned y_ = 1, unsigned z_ = 1) : x(x_), y(y_), z(z_) {}
};
using float4 = float __attribute__((ext_vector_type(4)));  // as a struct, clang moves some copies to LDS

extern "C" {
int hipMalloc(void**, size_t);
int hipFree(void*);
int hipMemcpy(void*, const void*, size_t, int);
int hipDeviceSynchronize();
int hipGetLastError();
const char* hipGetErrorString(int);
int hipLaunchKernel(const void*, dim3, dim3, void**, size_t, struct ihipStream_t*);
int __hipPushCallConfiguration(dim3, dim3, size_t = 0, struct ihipStream_t* = nullptr);
}
using cudaError_t = int;
enum { cudaSuccess = 0, cudaMemcpyHostToDevice = 1, cudaMemcpyDeviceToHost = 2 };
#define cudaMalloc hipMalloc
#define cudaFree hipFree
#define cudaMemcpy hipMemcpy
#define cudaDeviceSynchronize hipDeviceSynchronize
#define cudaGetLastError hipGetLastError
#define cudaGetErrorString hipGetErrorString

#define COMPAT_XYZ(f) dim3(f##_x(), f##_y(), f##_z())
#define threadIdx COMPAT_XYZ(__builtin_amdgcn_workitem_id)
#define blockIdx COMPAT_XYZ(__builtin_amdgcn_workgroup_id)
#define blockDim COMPAT_XYZ(__builtin_amdgcn_workgroup_size)
#define gridDim compat_grid_dim()
COMPAT_FN dim3 compat_grid_dim() {  // code object v5: the hidden arguments start with the block counts
    auto* p = (const __attribute__((address_space(4))) unsigned*)__builtin_amdgcn_implicitarg_ptr();
    return dim3(p[0], p[1], p[2]);
}

COMPAT_FN void __syncthreads() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
COMPAT_FN unsigned compat_lane() { return __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0)); }
COMPAT_FN float compat_read_lane(float v, unsigned lane) {
    return __builtin_bit_cast(float, __builtin_amdgcn_ds_bpermute(lane << 2, __builtin_bit_cast(int, v)));
}
COMPAT_FN float __shfl_down_sync(unsigned, float v, unsigned d) {
    unsigned lane = compat_lane();
    return compat_read_lane(v, (lane & 31) + d < 32 ? lane + d : lane);
}
COMPAT_FN float __shfl_xor_sync(unsigned, float v, int m) { return compat_read_lane(v, compat_lane() ^ m); }
COMPAT_FN unsigned atomicAdd(unsigned* p, unsigned v) {
    return __hip_atomic_fetch_add(p, v, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}
COMPAT_FN int __dp4a(int a, int b, int c) {
#if defined(__GFX11__) || defined(__GFX12__)
    return __builtin_amdgcn_sudot4(true, a, true, b, c, false);
#else
    return __builtin_amdgcn_sdot4(a, b, c, false);
#endif
}
COMPAT_FN float expf(float x) { return __builtin_expf(x); }
COMPAT_FN float logf(float x) { return __builtin_logf(x); }
COMPAT_FN float sqrtf(float x) { return __builtin_sqrtf(x); }
COMPAT_FN float fabsf(float x) { return __builtin_fabsf(x); }
COMPAT_FN float fmaxf(float a, float b) { return __builtin_fmaxf(a, b); }
COMPAT_FN float fmaf(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
COMPAT_FN float rsqrtf(float x) {  // v_rsq_f32 flushes denormals, CUDA's rsqrtf does not: scale them first
    bool tiny = x < 0x1p-126f;
    float r = __builtin_amdgcn_rsqf(tiny ? x * 0x1p24f : x);
    return tiny ? r * 0x1p12f : r;
}
#else
#include <cuda_runtime.h>
#endif

#define CHECK(call)                                                                                \
    do {                                                                                           \
        cudaError_t e_ = (call);                                                                   \
        if (e_ != cudaSuccess) {                                                                   \
            fprintf(stderr, "%s:%d: %s: %s\n", __FILE__, __LINE__, #call, cudaGetErrorString(e_)); \
            exit(2);                                                                               \
        }                                                                                          \
    } while (0)

// Deterministic inputs, the same for every compiler.
inline uint32_t random_bits() {
    static uint64_t s = 1;
    s = s * 6364136223846793005ull + 1442695040888963407ull;
    return uint32_t(s >> 32);
}
inline float random_in(float lo, float hi) { return lo + (hi - lo) * float(random_bits() >> 8) / 16777216.f; }

// A zeroed host array (indexed with []) and its device twin (dev).
template <class T>
struct Buffer {
    size_t count;
    T *host, *dev = nullptr;
    explicit Buffer(size_t n) : count(n), host((T*)calloc(n, sizeof(T))) {
        if (!host) {
            perror("calloc");
            exit(2);
        }
        CHECK(cudaMalloc((void**)&dev, n * sizeof(T)));
    }
    Buffer(const Buffer&) = delete;
    ~Buffer() {
        cudaFree(dev);
        free(host);
    }
    T& operator[](size_t i) { return host[i]; }
    void upload() { CHECK(cudaMemcpy(dev, host, count * sizeof(T), cudaMemcpyHostToDevice)); }
    void download() { CHECK(cudaMemcpy(host, dev, count * sizeof(T), cudaMemcpyDeviceToHost)); }
    void upload_random(float lo, float hi) {
        for (size_t i = 0; i < count; i++) host[i] = random_in(lo, hi);
        upload();
    }
};

// Usage of every benchmark: NAME [size [reps]]. Exit status: 0 pass, 1 wrong result, 2 usage or API error.
struct Bench {
    const char* name;
    int size, reps;
    double first_ms = 0, kernel_ms = 0, cpu_ms = 0;
    long wrong = 0;

    Bench(const char* name_, int argc, char** argv, int default_size, int default_reps)
        : name(name_), size(argc > 1 ? atoi(argv[1]) : default_size), reps(argc > 2 ? atoi(argv[2]) : default_reps) {
        if (size < 1 || reps < 1) {
            fprintf(stderr, "usage: %s [size [reps]]\n", name);
            exit(2);
        }
    }
    static double ms(clockid_t clock) {
        timespec t;
        clock_gettime(clock, &t);
        return t.tv_sec * 1e3 + t.tv_nsec / 1e6;
    }
    static void wait() {
        CHECK(cudaGetLastError());
        CHECK(cudaDeviceSynchronize());
    }
    int launches() const { return reps + 1; }

    // One launch timed alone (it pays for module load and translation), then `reps` timed together.
    template <class F>
    void run(F launch) {
        double start = ms(CLOCK_MONOTONIC);
        launch();
        wait();
        first_ms = ms(CLOCK_MONOTONIC) - start;
        double cpu = ms(CLOCK_PROCESS_CPUTIME_ID);
        start = ms(CLOCK_MONOTONIC);
        for (int r = 0; r < reps; r++) launch();
        wait();
        kernel_ms = (ms(CLOCK_MONOTONIC) - start) / reps;
        cpu_ms = (ms(CLOCK_PROCESS_CPUTIME_ID) - cpu) / reps;
    }
    // Accepts |got - want| <= tolerance; a NaN never passes.
    void expect(size_t i, double got, double want, double tolerance = 0) {
        if (!(fabs(got - want) <= tolerance) && wrong++ < 5)
            fprintf(stderr, "[%zu] got %.9g, want %.9g\n", i, got, want);
    }
    int finish() const {
        printf("%s size=%d reps=%d first_ms=%.3f kernel_ms=%.3f cpu_ms=%.3f %s\n", name, size, reps, first_ms,
               kernel_ms, cpu_ms, wrong ? "FAIL" : "PASS");
        return wrong != 0;
    }
};

inline unsigned blocks_for(int n, int per_block) { return (n + per_block - 1) / per_block; }
