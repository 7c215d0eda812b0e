// nvcc: -Xcompiler -frounding-math -diag-suppress 20208
// The device maths library against the host's long double results. Libdevice builds these functions
// from the approximate instructions (ex2, lg2, rcp, rsqrt), so their accuracy shows through here.
#include <cfenv>
#include <limits>

#include "check.h"

// name, domain, error allowed in units of the last place
// clang-format off
#define FUNCTIONS(X)                                                                               \
    X(sin, -1e6, 1e6, 3) X(cos, -100, 100, 3) X(tan, -10, 10, 5) X(asin, -1, 1, 3) X(acos, -1, 1, 3) \
    X(atan, -50, 50, 3) X(sinh, -20, 20, 4) X(cosh, -20, 20, 3) X(tanh, -6, 6, 3)                    \
    X(asinh, -90, 90, 4) X(exp, -80, 80, 3) X(exp2, -140, 120, 3) X(expm1, -2, 2, 2)                 \
    X(log, 0, 1e4, 2) X(log2, 0, 8, 2) X(log10, 0, 1e9, 3) X(log1p, -0.9, 3, 2) X(cbrt, -1e5, 1e5, 2) \
    X(sqrt, 0, 1e9, 0.501) X(erf, -4, 4, 3) X(erfc, -3, 8, 6) X(tgamma, 0.1, 25, 11)                 \
    X(lgamma, 3, 500, 7) X(floor, -99, 99, 0) X(round, -99, 99, 0) X(rint, -99, 99, 0)
// clang-format on
#define BINARY_FUNCTIONS(X) \
    X(pow, 0.1, 9, 5) X(atan2, -5, 5, 4) X(hypot, -1e9, 1e9, 4) X(fmod, 0.01, 1e4, 0) X(remainder, 0.01, 1e4, 0)

#define UNARY(f, ...)                                    \
    struct f##_op {                                      \
        template <class T>                               \
        __host__ __device__ T operator()(T x, T) const { \
            return std::f(x);                            \
        }                                                \
    };
#define BINARY(f, ...)                                     \
    struct f##_op {                                        \
        template <class T>                                 \
        __host__ __device__ T operator()(T x, T y) const { \
            return std::f(x, y);                           \
        }                                                  \
    };
FUNCTIONS(UNARY)
BINARY_FUNCTIONS(BINARY)

template <class Op, class T>
__global__ void apply(const T* x, const T* y, T* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = Op()(x[i], y[i]);
}

template <class Op, class T>
void measure(const char* name, double low, double high, double ulps) {
    using limits = std::numeric_limits<T>;
    auto x = random_reals<T>(2048, low, high), y = random_reals<T>(2048, low, high);
    const T special[] = {
        0, -T(0), 1, -1, limits::infinity(), -limits::infinity(), limits::quiet_NaN(), limits::denorm_min()};
    std::copy(special, special + 8, x.begin());
    Device<T> dx(x), dy(y), out(x.size());
    apply<Op><<<8, 256>>>(dx.p, dy.p, out.p);
    std::vector<long double> want(x.size());
    for (size_t i = 0; i < x.size(); ++i) want[i] = Op()((long double)x[i], (long double)y[i]);
    compare(name, out.get(), want, [=](T got, long double exact) {
        T rounded = T(exact);
        if (std::isnan(rounded)) return bool(std::isnan(got));
        if (std::isinf(rounded)) return got == rounded;
        T unit = std::nextafter(std::fabs(rounded), limits::infinity()) - std::fabs(rounded);
        return std::fabs(got - exact) <= (long double)ulps * unit;
    });
}

__global__ void fast(const float* x, float* out) {
    float v = x[threadIdx.x], *o = out + threadIdx.x * 6;
    o[0] = __sinf(v), o[1] = __cosf(v), o[2] = __expf(v), o[3] = __logf(v), o[4] = __fdividef(1, v), o[5] = rsqrtf(v);
}
__global__ void directed(const float* x, const float* y, float* out) {
    float a = x[threadIdx.x], b = y[threadIdx.x], *o = out + threadIdx.x * 6;
    o[0] = a / b, o[1] = __fadd_rd(a, b), o[2] = __fmul_ru(a, b), o[3] = __fmaf_rz(a, b, a);
    o[4] = __fdiv_ru(a, b), o[5] = __fsqrt_rd(a);
}
template <class F>
float with_rounding(int mode, F compute) {
    fesetround(mode);
    volatile float result = compute();
    fesetround(FE_TONEAREST);
    return result;
}

int main() {
#define MEASURE(f, low, high, ulps)                  \
    measure<f##_op, float>(#f "f", low, high, ulps); \
    measure<f##_op, double>(#f, low, high, ulps);
    FUNCTIONS(MEASURE)
    BINARY_FUNCTIONS(MEASURE)

    auto x = random_reals<float>(512, 0.01, 3), y = random_reals<float>(512, -7, 7);
    Device<float> dx(x), dy(y), out(512 * 6);
    fast<<<1, 512>>>(dx.p, out.p);
    std::vector<double> approximate;
    for (double v : x) approximate.insert(approximate.end(), {sin(v), cos(v), exp(v), log(v), 1 / v, 1 / sqrt(v)});
    near("fast intrinsics", out.get(), approximate, 2e-6);

    directed<<<1, 512>>>(dx.p, dy.p, out.p);
    std::vector<float> exact;
    for (int i = 0; i < 512; ++i) {
        volatile float a = x[i], b = y[i];
        exact.insert(
            exact.end(),
            {with_rounding(FE_TONEAREST, [&] { return a / b; }), with_rounding(FE_DOWNWARD, [&] { return a + b; }),
             with_rounding(FE_UPWARD, [&] { return a * b; }),
             with_rounding(FE_TOWARDZERO, [&] { return fmaf(a, b, a); }),
             with_rounding(FE_UPWARD, [&] { return a / b; }), with_rounding(FE_DOWNWARD, [&] { return sqrtf(a); })});
    }
    same("rounding modes", out.get(), exact);
    return finish();
}
