// Arithmetic that reads the same for real and complex numbers.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cmath>
#include <cstdint>
#include <type_traits>

namespace zluda::libraries::algebra {

template <typename R>
struct alignas(2 * sizeof(R)) Complex {
    R real;
    R imaginary;

    Complex() = default;
    __device__ Complex(R real, R imaginary = 0) : real(real), imaginary(imaginary) {}

    bool operator==(const Complex&) const = default;
    __device__ Complex operator+(Complex other) const { return {real + other.real, imaginary + other.imaginary}; }
    __device__ Complex operator-(Complex other) const { return {real - other.real, imaginary - other.imaginary}; }
    __device__ Complex operator*(Complex other) const {
        return {real * other.real - imaginary * other.imaginary, real * other.imaginary + imaginary * other.real};
    }
    __device__ Complex operator/(Complex other) const {
        // Scaled, since the squares may overflow where the quotient does not.
        const R scale = fabs(other.real) + fabs(other.imaginary);
        const Complex unit = {other.real / scale, -other.imaginary / scale};
        const Complex product = Complex{real / scale, imaginary / scale} * unit;
        const R square = unit.real * unit.real + unit.imaginary * unit.imaginary;
        return {product.real / square, product.imaginary / square};
    }
};

/// The types by the names that kernels end in.
using f16 = __half;
using bf16 = __nv_bfloat16;
using f32 = float;
using f64 = double;
using cf32 = Complex<float>;
using cf64 = Complex<double>;
using s8 = signed char;
using s32 = int;

template <typename T>
constexpr bool kIsComplex = std::is_same_v<T, cf32> || std::is_same_v<T, cf64>;

template <typename T>
__device__ auto real_part(T value) {
    if constexpr (kIsComplex<T>) {
        return value.real;
    } else {
        return value;
    }
}

template <typename T>
using Real = decltype(real_part(T{}));

template <typename T>
__device__ Real<T> imaginary_part(T value) {
    if constexpr (kIsComplex<T>) {
        return value.imaginary;
    } else {
        return 0;
    }
}

template <typename T>
__device__ T conjugate(T value, bool condition = true) {
    if constexpr (kIsComplex<T>) value.imaginary = condition ? -value.imaginary : value.imaginary;
    return value;
}

/// The size of a number as BLAS measures it.
template <typename T>
__device__ Real<T> magnitude(T value) {
    return kIsComplex<T> ? fabs(real_part(value)) + fabs(imaginary_part(value)) : fabs(real_part(value));
}

/// a b + sum, in as few fused operations as there can be.
template <typename T>
__device__ T multiply_add(T a, T b, T sum) {
    if constexpr (kIsComplex<T>) {
        return {fma(a.real, b.real, fma(-a.imaginary, b.imaginary, sum.real)),
                fma(a.real, b.imaginary, fma(a.imaginary, b.real, sum.imaginary))};
    } else {
        return fma(a, b, sum);
    }
}

}  // namespace zluda::libraries::algebra

/// Kernels have plain names, by which the host finds them and a trace shows them.
#define ZLUDA_KERNEL(name, Problem, ...) \
    extern "C" __global__ void __launch_bounds__(kBlockThreads) name(const Problem problem) { __VA_ARGS__(problem); }

/// NAME_f32, NAME_f64, NAME_cf32 and NAME_cf64.
#define ZLUDA_KERNELS(name, Problem, function)         \
    ZLUDA_KERNEL(name##_f32, Problem, function<f32>)   \
    ZLUDA_KERNEL(name##_f64, Problem, function<f64>)   \
    ZLUDA_KERNEL(name##_cf32, Problem, function<cf32>) \
    ZLUDA_KERNEL(name##_cf64, Problem, function<cf64>)
