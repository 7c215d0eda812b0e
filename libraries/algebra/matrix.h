// How the host and the kernels describe operands. Transposing, reversing and slicing only change a description, so
// a few kernels serve every variant of the BLAS routines.
#pragma once

#include <library_types.h>

#include <cstdint>
#include <utility>

namespace zluda::libraries::algebra {

/// Element (row, column) of matrix `batch` is data[offset + row * row_step + column * column_step + batch *
/// batch_step]. Steps may be zero or negative. The size belongs to the problem. A vector is a matrix of one column.
struct Matrix {
    void* data = nullptr;
    cudaDataType type = CUDA_R_32F;
    bool is_pointer_array = false;  ///< `data` is an array on the device, with a pointer for each matrix of the batch.
    bool is_conjugated = false;
    int64_t offset = 0;
    int64_t row_step = 0;
    int64_t column_step = 0;
    int64_t batch_step = 0;

    constexpr Matrix transposed() const {
        Matrix result = *this;
        std::swap(result.row_step, result.column_step);
        return result;
    }

    constexpr Matrix conjugated(bool condition = true) const {
        Matrix result = *this;
        result.is_conjugated ^= condition;
        return result;
    }

    /// The part that starts at this element.
    constexpr Matrix from(int64_t row, int64_t column) const {
        Matrix result = *this;
        result.offset += row * row_step + column * column_step;
        return result;
    }

    /// The first `rows` rows, from the last one up.
    constexpr Matrix upside_down(int64_t rows) const {
        Matrix result = from(rows - 1, 0);
        result.row_step = -row_step;
        return result;
    }

    constexpr Matrix batched(int64_t step) const {
        Matrix result = *this;
        result.batch_step = step;
        return result;
    }

    /// Whether going down a column moves less far in memory than going along a row.
    constexpr bool is_column_major() const { return magnitude(row_step) <= magnitude(column_step); }

private:
    static constexpr int64_t magnitude(int64_t step) { return step < 0 ? -step : step; }
};

/// A factor such as alpha: either its value, or where a kernel finds it.
struct Scalar {
    double real = 0;
    double imaginary = 0;
    const void* on_device = nullptr;
    cudaDataType type = CUDA_R_32F;  ///< Of `on_device`.
    bool is_conjugated = false;

    constexpr bool is_known_zero() const { return !on_device && real == 0 && imaginary == 0; }
};

struct Size {
    int64_t rows = 0;
    int64_t columns = 1;
    int64_t batch = 1;

    constexpr bool is_empty() const { return rows == 0 || columns == 0 || batch == 0; }
};

/// A part of a square matrix. Both triangles include the diagonal.
enum class Part : uint8_t { whole, lower, upper };

constexpr Part transposed(Part part) {
    if (part == Part::whole) return part;
    return part == Part::lower ? Part::upper : Part::lower;
}

}  // namespace zluda::libraries::algebra
