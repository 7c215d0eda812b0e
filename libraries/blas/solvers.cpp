// Triangular matrices, and the LU factorisation.
#include "libraries/blas/common.h"
#include "libraries/blas/handle.h"
#include "libraries/blas/routines.h"

namespace zluda::libraries::blas {
namespace {

using algebra::Triangular;

/// The solution for b of the equations with a, which stands on the left once both are transposed as needed.
Triangular triangular(cublasSideMode_t side, cublasFillMode_t fill, cublasOperation_t op, cublasDiagType_t diagonal,
                      algebra::Size size, algebra::Scalar alpha, Operand a, int64_t lda, const Matrix& b) {
    require(diagonal == CUBLAS_DIAG_UNIT || diagonal == CUBLAS_DIAG_NON_UNIT, "there is no kind of diagonal ",
            static_cast<int>(diagonal));
    require(size.batch >= 0, "the batch count is negative");
    const bool left = is_left(side);
    if (!left) std::swap(size.rows, size.columns);
    const Matrix triangle = a.matrix(size.rows, size.rows, lda, op);
    return {.size = size,
            .part = left == is_transposing(op) ? transposed(part_of(fill)) : part_of(fill),
            .has_unit_diagonal = diagonal == CUBLAS_DIAG_UNIT,
            .alpha = alpha,
            .a = left ? triangle : triangle.transposed(),
            .b = left ? b : b.transposed()};
}

/// The product with a, instead of its inverse.
Triangular as_product(Triangular problem) {
    problem.inverts = false;
    return problem;
}

algebra::Factorization factorization(int64_t n, int64_t columns, int64_t batch, const Matrix& a, const int* pivots,
                                     int* first_zero) {
    require(batch >= 0, "the batch count is negative");
    return {.size = {n, columns, batch}, .a = a, .pivots = const_cast<int*>(pivots), .first_zero = first_zero};
}

}  // namespace

void trsv(cublasHandle_t handle, cublasFillMode_t fill, cublasOperation_t op, cublasDiagType_t diagonal, int64_t n,
          Operand a, int64_t lda, Operand x, int64_t incx) {
    const Handle& self = Handle::of(handle);
    algebra::apply(triangular(CUBLAS_SIDE_LEFT, fill, op, diagonal, {n}, kOne, a, lda, x.strict_vector(n, incx)),
                   self.stream);
}

void trmv(cublasHandle_t handle, cublasFillMode_t fill, cublasOperation_t op, cublasDiagType_t diagonal, int64_t n,
          Operand a, int64_t lda, Operand x, int64_t incx) {
    const Handle& self = Handle::of(handle);
    algebra::apply(
        as_product(triangular(CUBLAS_SIDE_LEFT, fill, op, diagonal, {n}, kOne, a, lda, x.strict_vector(n, incx))),
        self.stream);
}

void trsm(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t fill, cublasOperation_t op,
          cublasDiagType_t diagonal, int64_t m, int64_t n, Operand alpha, Operand a, int64_t lda, Operand b,
          int64_t ldb, int64_t batch) {
    const Handle& self = Handle::of(handle);
    algebra::apply(triangular(side, fill, op, diagonal, {m, n, batch}, self.scalar(alpha), a, lda, b.matrix(m, n, ldb)),
                   self.stream);
}

void trmm(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t fill, cublasOperation_t op,
          cublasDiagType_t diagonal, int64_t m, int64_t n, Operand alpha, Operand a, int64_t lda, Operand b,
          int64_t ldb, Operand c, int64_t ldc) {
    const Handle& self = Handle::of(handle);
    const algebra::Elementwise copy = {.operation = algebra::Elementwise::Operation::copy,
                                       .size = {m, n},
                                       .x = b.matrix(m, n, ldb),
                                       .y = c.matrix(m, n, ldc)};
    const Triangular problem =
        as_product(triangular(side, fill, op, diagonal, {m, n}, self.scalar(alpha), a, lda, copy.y));
    if (b.data != c.data && !problem.alpha.is_known_zero()) algebra::apply(copy, self.stream);
    algebra::apply(problem, self.stream);
}

void getrf(cublasHandle_t handle, int64_t n, Operand a, int64_t lda, int* pivots, int* info, int64_t batch) {
    const Handle& self = Handle::of(handle);
    algebra::factorize(factorization(n, n, batch, a.matrix(n, n, lda), pivots, info), self.stream);
}

void getrs(cublasHandle_t handle, cublasOperation_t op, int64_t n, int64_t columns, Operand a, int64_t lda,
           const int* pivots, Operand b, int64_t ldb, int* info, int64_t batch) {
    const Handle& self = Handle::of(handle);
    // As in LAPACK, it is minus the position of the first wrong argument.
    const int64_t least = std::max<int64_t>(n, 1);
    pointee(info) = op > CUBLAS_OP_C ? -1 : n < 0 ? -2 : columns < 0 ? -3 : lda < least ? -5 : ldb < least ? -8 : 0;
    const Matrix factors = a.matrix(n, n, lda).conjugated(op == CUBLAS_OP_C);
    algebra::solve_factorized(factorization(n, columns, batch, factors, pivots, nullptr), is_transposing(op),
                              b.matrix(n, columns, ldb), self.stream);
}

void getri(cublasHandle_t handle, int64_t n, Operand a, int64_t lda, const int* pivots, Operand c, int64_t ldc,
           int* info, int64_t batch) {
    const Handle& self = Handle::of(handle);
    algebra::invert_factorized(factorization(n, n, batch, a.matrix(n, n, lda), pivots, &pointee(info)),
                               c.matrix(n, n, ldc), self.stream);
}

}  // namespace zluda::libraries::blas
