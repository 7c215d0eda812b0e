// Narrow floating-point types. The reference is the host version of the same headers, which is
// plain integer and float code; conversions and basic arithmetic have to match it bit for bit.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include "check.h"

constexpr int RESULTS = 20;

__host__ __device__ void evaluate(float x, float y, float* o) {
    __half a = x, b = y;
    __nv_bfloat16 c = x, d = y;
    __half2 h = __floats2half2_rn(x, y), g = __lowhigh2highlow(h);
    __nv_bfloat162 p = __floats2bfloat162_rn(x, y), q = __lowhigh2highlow(p);
    *o++ = a, *o++ = __float2half_rz(x), *o++ = __float2half_ru(x), *o++ = c, *o++ = __float2bfloat16_rz(x);
    *o++ = __hadd_rn(a, b), *o++ = __hmul_rn(a, b), *o++ = __hmax(a, b), *o++ = __hlt(a, b);
    *o++ = __hadd_rn(c, d), *o++ = __hmul_rn(c, d);
    *o++ = __low2float(__hsub2_rn(h, g)), *o++ = __high2float(__hmul2_rn(__habs2(h), __hneg2(g)));
    *o++ = __high2float(__hmin2(p, q)), *o++ = __low2float(__hmul2_rn(p, q));
    *o++ = __half2int_rz(a), *o++ = __low2float(__hgt2(h, g));
    *o++ = float(__nv_fp8_e4m3(x)), *o++ = float(__nv_fp8_e5m2(x));
    *o++ = float2(__nv_fp8x2_e4m3(make_float2(x, y))).y;
}
__global__ void exact(const float* x, const float* y, float* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    evaluate(x[i], y[i], out + i * RESULTS);
}
__global__ void approximate(const __half2* in, float* out) {
    __half2 v = in[threadIdx.x];
    float* o = out + threadIdx.x * 6;
    o[0] = hexp(v.x), o[1] = hlog(v.x), o[2] = hsqrt(v.y), o[3] = v.x / v.y;
    o[4] = __low2float(h2rcp(v)), o[5] = __high2float(__hfma2(v, v, v));
}
__global__ void accumulate(__half* single, __half2* pair, __nv_bfloat16* brain) {
    atomicAdd(single + threadIdx.x % 3, __half(1));
    atomicAdd(pair, __floats2half2_rn(1, -2));
    atomicAdd(brain + threadIdx.x % 2, __nv_bfloat16(1));
}

int main() {
    const int n = 4096;
    auto x = random_reals<float>(n, -1, 1), y = random_reals<float>(n, -1, 1);
    for (int i = 0; i < n; ++i)
        x[i] = ldexpf(x[i], i % 44 - 26), y[i] = ldexpf(y[i], i % 13 - 6);            // subnormal to overflow
    x[0] = 2049, x[1] = 2051, x[2] = 257, x[3] = 65520, x[4] = INFINITY, x[5] = NAN;  // ties and specials
    Device<float> dx(x), dy(y), out(n * RESULTS);
    exact<<<n / 256, 256>>>(dx.p, dy.p, out.p);
    std::vector<float> want(n * RESULTS);
    for (int i = 0; i < n; ++i) evaluate(x[i], y[i], &want[i * RESULTS]);
    compare("exact", out.get(), want, [](float a, float b) { return a == b || (a != a && b != b); });

    auto reals = random_reals<float>(512, 0.1, 6);
    std::vector<__half> halves(reals.begin(), reals.end());
    Device<__half> dhalves(halves), single(3), pair(2);
    Device<float> results(256 * 6);
    approximate<<<1, 256>>>((__half2*)dhalves.p, results.p);
    want.clear();
    for (int i = 0; i < 256; ++i) {
        float a = halves[2 * i], b = halves[2 * i + 1];
        want.insert(want.end(), {expf(a), logf(a), sqrtf(b), a / b, 1 / a, b * b + b});
    }
    near("approximate", results.get(), want, 1e-3);

    Device<__nv_bfloat16> brain(2);
    accumulate<<<2, 96>>>(single.p, (__half2*)pair.p, brain.p);
    for (float v : single.get()) EXPECT(v == 64);
    for (float v : brain.get()) EXPECT(v == 96);
    EXPECT(float(pair.get()[0]) == 192 && float(pair.get()[1]) == -384);
    return finish();
}
