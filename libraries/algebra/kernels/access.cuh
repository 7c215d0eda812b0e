// How kernels reach their operands.
#pragma once

#include <algorithm>

#include "libraries/algebra/kernels/numbers.cuh"
#include "libraries/algebra/problems.h"

namespace zluda::libraries::algebra {

/// The part of a problem that this block has. The grid is one line of blocks, since it is short in y and z.
struct Place {
    int64_t row;
    int64_t column;
    int64_t batch;
};

__device__ inline Place place_of_block(const Size& size, Tile tile) {
    const unsigned down = uint64_t(size.rows + tile.rows - 1) / tile.rows;
    const int64_t row = int64_t{blockIdx.x % down} * tile.rows;
    const unsigned strip = blockIdx.x / down;
    // A division takes some thirty instructions.
    if (size.batch == 1) return {row, int64_t{strip} * tile.columns, 0};
    const unsigned across = uint64_t(size.columns + tile.columns - 1) / tile.columns;
    return {row, int64_t{strip % across} * tile.columns, strip / across};
}

/// How many elements the widest access moves.
template <typename T>
constexpr int kPackSize = sizeof(uint4) / sizeof(T);

/// Neighbouring elements, moved with as few accesses as there can be.
template <typename T, int kCount>
struct Group {
    T values[kCount];

    __device__ static Group at(const T& first) {
        const Words words = reinterpret_cast<const Words&>(first);
        Group group;
        memcpy(&group, &words, sizeof words);
        return group;
    }

    __device__ void put(T& first) const {
        Words words;
        memcpy(&words, this, sizeof words);
        reinterpret_cast<Words&>(first) = words;
    }

private:
    struct alignas(std::min(sizeof values, sizeof(uint4))) Words {
        uint32_t words[sizeof values / sizeof(uint32_t)];
    };
};

/// Whether a group of `count` elements may start at `first`, and at every `step` elements from there.
template <typename T>
__device__ bool is_aligned(const T* first, int64_t step, int count) {
    return (reinterpret_cast<uint64_t>(first) | step * sizeof(T)) % std::min(count * sizeof(T), sizeof(uint4)) == 0;
}

/// Tells the compiler which address space a pointer is in.
template <typename T>
__device__ T* in_global(T* pointer) {
    __builtin_assume(__isGlobal(pointer));
    return pointer;
}

/// One matrix of a batch, whose elements are of type T.
template <typename T>
struct View {
    T* origin;
    int64_t row_step;
    int64_t column_step;
    bool is_conjugated;

    __device__ View(const Matrix& matrix, int64_t batch)
        : row_step(matrix.row_step), column_step(matrix.column_step), is_conjugated(matrix.is_conjugated) {
        origin = matrix.is_pointer_array ? static_cast<T**>(matrix.data)[batch]
                                         : static_cast<T*>(matrix.data) + batch * matrix.batch_step;
        origin = in_global(origin) + matrix.offset;
    }

    __device__ T& at(int64_t row, int64_t column) const { return origin[row * row_step + column * column_step]; }
    __device__ T operator()(int64_t row, int64_t column) const { return conjugate(at(row, column), is_conjugated); }
};

/// Reads an element that is stored as T or, where the code is not hot enough for a kernel of its own, as less.
template <typename T>
__device__ T load(const Matrix& matrix, int64_t batch, int64_t row, int64_t column) {
    if constexpr (std::is_same_v<T, f32>) {
        if (matrix.type == CUDA_R_16F) return View<f16>(matrix, batch)(row, column);
        if (matrix.type == CUDA_R_16BF) return View<bf16>(matrix, batch)(row, column);
        if (matrix.type == CUDA_R_8I) return View<s8>(matrix, batch)(row, column);
    }
    return View<T>(matrix, batch)(row, column);
}

template <typename T>
__device__ void store(const Matrix& matrix, int64_t batch, int64_t row, int64_t column, T value) {
    const auto put = [&]<typename Stored>(Stored stored) { View<Stored>(matrix, batch).at(row, column) = stored; };
    if constexpr (std::is_same_v<T, f32>) {
        if (matrix.type == CUDA_R_16F) return put(f16(value));
        if (matrix.type == CUDA_R_16BF) return put(bf16(value));
        if (matrix.type == CUDA_R_8I) return put(s8(max(INT8_MIN, min(__float2int_rn(value), INT8_MAX))));
    }
    put(value);
}

template <typename T>
__device__ T value_of(const Scalar& scalar) {
    const Matrix parts = {.data = const_cast<void*>(scalar.on_device), .type = scalar.type, .row_step = 1};
    const Real<T> real = scalar.on_device ? load<Real<T>>(parts, 0, 0, 0) : Real<T>(scalar.real);
    if constexpr (kIsComplex<T>) {
        const bool has_two_parts = scalar.on_device && (scalar.type == CUDA_C_32F || scalar.type == CUDA_C_64F);
        const Real<T> imaginary = has_two_parts ? View<Real<T>>(parts, 0)(1, 0) : Real<T>(scalar.imaginary);
        return conjugate(T{real, imaginary}, scalar.is_conjugated);
    } else {
        return real;
    }
}

/// Merges the values of each `count` threads that lie `distance` apart, and returns the result to the first of them.
template <typename T, typename Merge>
__device__ T merge_in_block(T value, Merge merge, int count = kBlockThreads, int distance = 1) {
    __shared__ T values[kBlockThreads];
    const int position = threadIdx.x / distance % count;
    values[threadIdx.x] = value;
    for (int half = count / 2; half > 0; half /= 2) {
        __syncthreads();
        if (position < half) values[threadIdx.x] = value = merge(value, values[threadIdx.x + half * distance]);
    }
    return value;
}

}  // namespace zluda::libraries::algebra
