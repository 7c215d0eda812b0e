// What the tests of cuBLAS and cuBLASLt are written with. They use only public APIs, so they also run on NVIDIA's
// libraries. The type of an array is a value, and the reference arithmetic is in complex doubles.
#pragma once

#include "format/headers/halves.h"

#include <cublas_v2.h>
#include <cuda.h>
#include <gtest/gtest.h>

#include <array>
#include <complex>
#include <functional>
#include <utility>
#include <vector>

/// A call that must succeed. If it fails, it throws, which ends the test.
#define OK(...) ::zluda::test::require_zero((__VA_ARGS__), __FILE__, __LINE__)

/// Calls the one of four functions that is for the test's type.
#define BY_TYPE(s, d, c, z, ...)                           \
    (type == CUDA_R_32F   ? cublas##s(handle, __VA_ARGS__) \
     : type == CUDA_R_64F ? cublas##d(handle, __VA_ARGS__) \
     : type == CUDA_C_32F ? cublas##c(handle, __VA_ARGS__) \
                          : cublas##z(handle, __VA_ARGS__))
#define BLAS(name, ...) BY_TYPE(S##name, D##name, C##name, Z##name, __VA_ARGS__)

namespace zluda::test {

using Number = std::complex<double>;
using Formula = std::function<Number(int row, int column)>;

void require_zero(int status, const char* file, int line);
/// Both include their limits, and start anew in each test.
int random_between(int low, int high);

/// Converts to whichever pointer a function takes.
struct Pointer {
    void* address;

    template <typename T>
    operator T*() const {
        return static_cast<T*>(address);
    }
};

/// A number on the host. A real type drops the imaginary part.
class Scalar {
public:
    Scalar(cudaDataType type, Number value = 0);
    Number value() const;
    Pointer pointer() { return {bytes_}; }

private:
    cudaDataType type_;
    alignas(16) char bytes_[16] = {};
};

struct Shape {
    int rows;
    int columns = 1;
    int batch = 1;
    int padding = 3;  ///< After each column. No routine may change it.
};

/// The shape in which an operand of this shape is stored, if it is to be used under `op`.
Shape stored(cublasOperation_t op, Shape shape);

/// Column-major matrices on the device, with what they should hold. They start as small random multiples of a
/// quarter, or integers, which every type holds exactly.
class Array {
public:
    Array(cudaDataType type, Shape shape);
    Array(const Array&) = delete;
    Array& operator=(const Array&) = delete;
    ~Array();

    Number& at(int row, int column = 0, int batch = 0) { return expected_[batch * stride + column * ld + row]; }
    /// Of a vector that lies in the first column.
    Number& element(int i, int count, int increment) { return at((increment < 0 ? i + 1 - count : i) * increment); }
    /// A copy of the expected values, as they are now.
    Formula under(cublasOperation_t op = CUBLAS_OP_N, int batch = 0) const;
    void assign(const Formula& formula, int batch = 0);

    Pointer pointer() const { return {reinterpret_cast<void*>(memory_)}; }
    /// On the device: a pointer to each matrix of the batch.
    Pointer pointers() const { return {reinterpret_cast<void*>(table_)}; }

    void upload() const;
    /// Takes what the device holds as expected.
    void download();
    /// The same, after comparing. `slack` multiplies the type's own tolerance.
    testing::AssertionResult matches(double slack = 1);

    const cudaDataType type;
    const Shape shape;
    const int ld;
    const int stride;

private:
    std::vector<Number> expected_;
    CUdeviceptr memory_ = 0;
    CUdeviceptr table_ = 0;
};

/// alpha a b + beta c, where c does not count if beta is zero.
Formula product(int depth, Number alpha, const Formula& a, const Formula& b, Number beta = 0, const Formula& c = {});

class BlasTest : public testing::Test {
protected:
    void SetUp() override;
    void TearDown() override;

    cublasHandle_t handle = nullptr;
};

/// Runs for the S, D, C and Z forms.
class EachType : public BlasTest, public testing::WithParamInterface<cudaDataType> {
protected:
    const cudaDataType type = GetParam();
    const bool is_complex = type == CUDA_C_32F || type == CUDA_C_64F;
    const cudaDataType real_type = type == CUDA_R_32F || type == CUDA_C_32F ? CUDA_R_32F : CUDA_R_64F;
    Scalar alpha{type, {1.5, -0.5}};
    Scalar beta{type, {-0.75, 1}};
};

constexpr cublasOperation_t kOperations[] = {CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C};
constexpr cublasFillMode_t kFills[] = {CUBLAS_FILL_MODE_LOWER, CUBLAS_FILL_MODE_UPPER};
constexpr cublasSideMode_t kSides[] = {CUBLAS_SIDE_LEFT, CUBLAS_SIDE_RIGHT};

inline bool is_inside(cublasFillMode_t fill, int row, int column) {
    return fill == CUBLAS_FILL_MODE_LOWER ? row >= column : row <= column;
}

}  // namespace zluda::test
