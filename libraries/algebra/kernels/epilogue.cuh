// What becomes of the sums of a product.
#pragma once

#include "libraries/algebra/kernels/access.cuh"

namespace zluda::libraries::algebra {

__device__ inline float activate(Activation activation, float value) {
    if (activation == Activation::relu) return value < 0 ? 0 : value;
    if (activation == Activation::none) return value;
    constexpr float kRootOfTwoOverPi = 0.7978845608f;
    return 0.5f * value * (1 + tanhf(kRootOfTwoOverPi * (value + 0.044715f * value * value * value)));
}

template <typename T>
class Epilogue {
public:
    __device__ Epilogue(const Product& problem, const Place& place)
        : problem_(problem), place_(place), alpha_(value_of<T>(problem.alpha)), beta_(value_of<T>(problem.beta)) {}

    /// How many terms of each sum this block has to add.
    __device__ int64_t depth(Tile tile) const {
        const bool is_unwritten = !is_written(place_.row + tile.rows - 1, place_.column) &&
                                  !is_written(place_.row, place_.column + tile.columns - 1);
        return alpha_ == T(0) || is_unwritten ? 0 : problem_.depth;
    }

    __device__ void write(int64_t row, int64_t column, T sum) const {
        if (!is_written(row, column)) return;
        const int64_t batch = place_.batch;
        const bool is_real = kIsComplex<T> && problem_.is_hermitian && row == column;
        T value = alpha_ * sum;
        if (beta_ != T(0)) {
            const T old = load<T>(problem_.c, batch, row, column);
            value = value + beta_ * (is_real ? T(real_part(old)) : old);
        }
        if (problem_.bias.data) value = value + load<T>(problem_.bias, batch, row, column);
        if constexpr (std::is_same_v<T, f32>) {
            if (problem_.before_activation.data) store(problem_.before_activation, batch, row, column, value);
            value = activate(problem_.activation, value);
        } else if constexpr (std::is_same_v<T, f64>) {
            if (problem_.activation == Activation::relu && value < 0) value = 0;
        }
        store(problem_.d, batch, row, column, is_real ? T(real_part(value)) : value);
    }

    /// Writes a tile from shared memory. That keeps this code in one small loop, and the stores side by side.
    template <typename Sum, int kColumns, int kRows>
    __device__ void write(const Sum (&sums)[kColumns][kRows]) const {
        const int row = threadIdx.x % kRows;
        if (place_.row + row >= problem_.size.rows) return;
        const int columns = min(problem_.size.columns - place_.column, int64_t{kColumns});
#pragma unroll 1
        for (int column = threadIdx.x / kRows; column < columns; column += kBlockThreads / kRows) {
            write(place_.row + row, place_.column + column, T(sums[column][row]));
        }
    }

private:
    __device__ bool is_written(int64_t row, int64_t column) const {
        return problem_.written == Part::whole || (problem_.written == Part::lower ? row >= column : row <= column);
    }

    const Product& problem_;
    Place place_;
    T alpha_;
    T beta_;
};

}  // namespace zluda::libraries::algebra
