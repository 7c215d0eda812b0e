// Reading and writing the elements of tensors.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <type_traits>

#include "libraries/dnn/arguments.h"

namespace zluda::libraries::dnn {

/// The type that sums are made in.
template <typename T>
using Sum = std::conditional_t<std::is_same_v<T, double>, double, float>;

/// A tensor's first two axes and its position.
struct Place {
    int batch;
    int channel;
    int at[kSpatialAxes];
};

__device__ inline int64_t offset_of(const Tensor& tensor, const Place& place) {
    return place.batch * tensor.stride[0] + place.channel * tensor.stride[1] + place.at[0] * tensor.stride[2] +
           place.at[1] * tensor.stride[3] + place.at[2] * tensor.stride[4];
}

template <typename T>
__device__ Sum<T> load(const Tensor& tensor, const Place& place) {
    return static_cast<const T*>(tensor.data)[offset_of(tensor, place)];
}

template <typename T>
__device__ void blend_into(T& element, Sum<T> result, Blend blend) {
    result *= static_cast<Sum<T>>(blend.alpha);
    const auto beta = static_cast<Sum<T>>(blend.beta);
    element = beta != 0 ? result + beta * static_cast<Sum<T>>(element) : result;
}

template <typename T>
__device__ void store(const Tensor& tensor, const Place& place, Sum<T> result, Blend blend) {
    blend_into(static_cast<T*>(tensor.data)[offset_of(tensor, place)], result, blend);
}

/// Takes the fastest-changing coordinate off a linear index.
__device__ inline int take(unsigned& index, unsigned size) {
    const unsigned coordinate = index % size;
    index /= size;
    return coordinate;
}

}  // namespace zluda::libraries::dnn

/// Calls `define(suffix, type)` for each type of element; see type_suffix().
#define FOR_EACH_ELEMENT_TYPE(define) \
    define(f16, __half) define(bf16, __nv_bfloat16) define(f32, float) define(f64, double)
