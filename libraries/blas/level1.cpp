// Level 1: vectors.
#include "libraries/blas/common.h"
#include "libraries/blas/handle.h"
#include "libraries/blas/routines.h"

namespace zluda::libraries::blas {
namespace {

using algebra::Elementwise;
using algebra::Reduction;

/// Completes `problem` with the two vectors, and writes any separate result to y.
void apply(const Handle& self, Elementwise problem, int64_t n, Operand x, int64_t incx, Operand y, int64_t incy) {
    require_support(x.type == y.type, "mixing the types of x and y");
    if (n <= 0) return;
    problem.size = {n};
    problem.x = x.vector(n, incx);
    problem.y = problem.out = y.vector(n, incy);
    algebra::apply(problem, self.stream);
}

void reduce_one(cublasHandle_t handle, Reduction::Operation operation, int64_t n, Operand x, int64_t incx,
                Operand result) {
    Handle::of(handle).reduce(
        {.operation = operation, .count = incx > 0 ? std::max<int64_t>(n, 0) : 0, .x = x.vector(n, incx)}, result);
}

void reduce_two(cublasHandle_t handle, int64_t n, const Matrix& x, const Matrix& y, Operand result) {
    require_support(x.type == y.type && x.type == result.type, "mixing the types of x, y and the result");
    Handle::of(handle).reduce(
        {.operation = Reduction::Operation::dot, .count = std::max<int64_t>(n, 0), .x = x, .y = y}, result);
}

/// For the Ex routines, which name the type that they compute in.
void require_arithmetic(cudaDataType execution, cudaDataType vector) {
    require_support(execution == algebra::arithmetic_type(vector), "this execution type");
}

/// A scalar has the precision of the vector or of the arithmetic, and may be real where they are complex.
algebra::Scalar scalar_for(const Handle& self, Operand scalar, Operand vector) {
    const cudaDataType type = algebra::arithmetic_type(vector.type);
    require_support(scalar.type == vector.type || scalar.type == type || scalar.type == algebra::real_type(type),
                    "this type of scalar");
    return self.scalar(scalar);
}

void measure(cublasHandle_t handle, Reduction::Operation operation, int64_t n, Operand x, int64_t incx,
             Operand result) {
    require_support(result.type == algebra::real_type(x.type), "this type of result");
    reduce_one(handle, operation, n, x, incx, result);
}

}  // namespace

void axpy(cublasHandle_t handle, int64_t n, Operand alpha, Operand x, int64_t incx, Operand y, int64_t incy) {
    const Handle& self = Handle::of(handle);
    apply(self, {.operation = Elementwise::Operation::sum, .alpha = scalar_for(self, alpha, x), .beta = kOne}, n, x,
          incx, y, incy);
}

void axpy(cublasHandle_t handle, int64_t n, const void* alpha, cudaDataType alpha_type, const void* x,
          cudaDataType x_type, int64_t incx, const void* y, cudaDataType y_type, int64_t incy, cudaDataType execution) {
    require_arithmetic(execution, x_type);
    axpy(handle, n, {alpha, alpha_type}, {x, x_type}, incx, {y, y_type}, incy);
}

void scal(cublasHandle_t handle, int64_t n, Operand alpha, Operand x, int64_t incx) {
    const Handle& self = Handle::of(handle);
    if (incx <= 0) return;
    apply(self, {.operation = Elementwise::Operation::scale, .alpha = scalar_for(self, alpha, x)}, n, x, incx, x, incx);
}

void scal(cublasHandle_t handle, int64_t n, const void* alpha, cudaDataType alpha_type, const void* x,
          cudaDataType x_type, int64_t incx, cudaDataType execution) {
    require_arithmetic(execution, x_type);
    scal(handle, n, {alpha, alpha_type}, {x, x_type}, incx);
}

void copy(cublasHandle_t handle, int64_t n, Operand x, int64_t incx, Operand y, int64_t incy) {
    apply(Handle::of(handle), {.operation = Elementwise::Operation::copy}, n, x, incx, y, incy);
}

void copy(cublasHandle_t handle, int64_t n, const void* x, cudaDataType x_type, int64_t incx, const void* y,
          cudaDataType y_type, int64_t incy) {
    copy(handle, n, {x, x_type}, incx, {y, y_type}, incy);
}

void swap(cublasHandle_t handle, int64_t n, Operand x, int64_t incx, Operand y, int64_t incy) {
    apply(Handle::of(handle), {.operation = Elementwise::Operation::swap}, n, x, incx, y, incy);
}

void swap(cublasHandle_t handle, int64_t n, const void* x, cudaDataType x_type, int64_t incx, const void* y,
          cudaDataType y_type, int64_t incy) {
    swap(handle, n, {x, x_type}, incx, {y, y_type}, incy);
}

void rot(cublasHandle_t handle, int64_t n, Operand x, int64_t incx, Operand y, int64_t incy, Operand c, Operand s) {
    const Handle& self = Handle::of(handle);
    apply(
        self,
        {.operation = Elementwise::Operation::rotate, .alpha = scalar_for(self, c, x), .beta = scalar_for(self, s, x)},
        n, x, incx, y, incy);
}

void rot(cublasHandle_t handle, int64_t n, const void* x, cudaDataType x_type, int64_t incx, const void* y,
         cudaDataType y_type, int64_t incy, const void* c, const void* s, cudaDataType cs_type,
         cudaDataType execution) {
    require_arithmetic(execution, x_type);
    rot(handle, n, {x, x_type}, incx, {y, y_type}, incy, {c, algebra::real_type(cs_type)}, {s, cs_type});
}

void rotm(cublasHandle_t handle, int64_t n, Operand x, int64_t incx, Operand y, int64_t incy, Operand rotation) {
    const Handle& self = Handle::of(handle);
    Elementwise problem = {.operation = Elementwise::Operation::modified_rotate, .alpha = self.scalar(rotation)};
    for (size_t i = 0; !self.has_scalars_on_device() && i < std::size(problem.rotation); ++i) {
        problem.rotation[i] = algebra::read_real(rotation.data, rotation.type, i);
    }
    apply(self, problem, n, x, incx, y, incy);
}

void dot(cublasHandle_t handle, int64_t n, Operand x, int64_t incx, Operand y, int64_t incy, Operand result) {
    reduce_two(handle, n, x.vector(n, incx), y.vector(n, incy), result);
}

void dotc(cublasHandle_t handle, int64_t n, Operand x, int64_t incx, Operand y, int64_t incy, Operand result) {
    reduce_two(handle, n, x.vector(n, incx).conjugated(), y.vector(n, incy), result);
}

void dot(cublasHandle_t handle, int64_t n, const void* x, cudaDataType x_type, int64_t incx, const void* y,
         cudaDataType y_type, int64_t incy, void* result, cudaDataType result_type, cudaDataType execution) {
    require_arithmetic(execution, x_type);
    dot(handle, n, {x, x_type}, incx, {y, y_type}, incy, {result, result_type});
}

void dotc(cublasHandle_t handle, int64_t n, const void* x, cudaDataType x_type, int64_t incx, const void* y,
          cudaDataType y_type, int64_t incy, void* result, cudaDataType result_type, cudaDataType execution) {
    require_arithmetic(execution, x_type);
    dotc(handle, n, {x, x_type}, incx, {y, y_type}, incy, {result, result_type});
}

void nrm2(cublasHandle_t handle, int64_t n, Operand x, int64_t incx, Operand result) {
    measure(handle, Reduction::Operation::norm, n, x, incx, result);
}

void nrm2(cublasHandle_t handle, int64_t n, const void* x, cudaDataType x_type, int64_t incx, void* result,
          cudaDataType result_type, cudaDataType execution) {
    require_arithmetic(algebra::real_type(execution), algebra::real_type(x_type));
    nrm2(handle, n, {x, x_type}, incx, {result, result_type});
}

void asum(cublasHandle_t handle, int64_t n, Operand x, int64_t incx, Operand result) {
    measure(handle, Reduction::Operation::absolute_sum, n, x, incx, result);
}

void asum(cublasHandle_t handle, int64_t n, const void* x, cudaDataType x_type, int64_t incx, void* result,
          cudaDataType result_type, cudaDataType execution) {
    require_arithmetic(algebra::real_type(execution), algebra::real_type(x_type));
    asum(handle, n, {x, x_type}, incx, {result, result_type});
}

void iamax(cublasHandle_t handle, int64_t n, Operand x, int64_t incx, Operand result) {
    reduce_one(handle, Reduction::Operation::largest, n, x, incx, result);
}

void iamax(cublasHandle_t handle, int64_t n, const void* x, cudaDataType x_type, int64_t incx, Operand result) {
    iamax(handle, n, {x, x_type}, incx, result);
}

void iamin(cublasHandle_t handle, int64_t n, Operand x, int64_t incx, Operand result) {
    reduce_one(handle, Reduction::Operation::smallest, n, x, incx, result);
}

void iamin(cublasHandle_t handle, int64_t n, const void* x, cudaDataType x_type, int64_t incx, Operand result) {
    iamin(handle, n, {x, x_type}, incx, result);
}

}  // namespace zluda::libraries::blas
