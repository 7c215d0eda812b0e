// From the arguments of a routine to descriptions of its matrices.
#pragma once

#include <type_traits>

#include "libraries/algebra/matrix.h"
#include "libraries/blas/api.h"

namespace zluda::libraries::blas {

using algebra::Matrix;

constexpr cudaDataType type_of(const __half*) { return CUDA_R_16F; }
constexpr cudaDataType type_of(const __nv_bfloat16*) { return CUDA_R_16BF; }
constexpr cudaDataType type_of(const float*) { return CUDA_R_32F; }
constexpr cudaDataType type_of(const double*) { return CUDA_R_64F; }
constexpr cudaDataType type_of(const cuComplex*) { return CUDA_C_32F; }
constexpr cudaDataType type_of(const cuDoubleComplex*) { return CUDA_C_64F; }
constexpr cudaDataType type_of(const int*) { return CUDA_R_32I; }
constexpr cudaDataType type_of(const int64_t*) { return CUDA_R_64I; }

/// A pointer argument that remembers its type, so that one function serves the S, D, C and Z forms of a routine.
struct Operand {
    void* data;
    cudaDataType type;
    bool is_pointer_array = false;

    Operand(const void* data, cudaDataType type) : data(const_cast<void*>(data)), type(type) {}
    Operand(const void* const* array, cudaDataType type)
        : data(const_cast<void**>(array)), type(type), is_pointer_array(true) {}

    template <typename T>
    Operand(const T* data) : Operand(data, type_of(data)) {}
    template <typename T>
    Operand(T* const* array)
        : Operand(reinterpret_cast<const void* const*>(array), type_of(static_cast<T*>(nullptr))) {}

    /// With a negative increment, the vector starts at the far end.
    Matrix vector(int64_t count, int64_t increment) const;
    /// The same, for the routines that refuse an increment of zero.
    Matrix strict_vector(int64_t count, int64_t increment) const;
    /// A column-major matrix that has this many rows and columns after `operation`.
    Matrix matrix(int64_t rows, int64_t columns, int64_t leading_dimension,
                  cublasOperation_t operation = CUBLAS_OP_N) const;
};

algebra::Part part_of(cublasFillMode_t fill);
bool is_left(cublasSideMode_t side);

constexpr algebra::Scalar kOne = {.real = 1};

}  // namespace zluda::libraries::blas
