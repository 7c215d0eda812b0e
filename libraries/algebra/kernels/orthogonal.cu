// The QR factorisation of a batch of small matrices, by Householder reflections in LAPACK's form.
#include "libraries/algebra/kernels/access.cuh"

namespace zluda::libraries::algebra {
namespace {

/// The length of column `k` below the diagonal. Only thread 0 gets it. Squares could overflow; hypot does not.
template <typename T>
__device__ Real<T> length_below(const View<T>& a, int k, int rows) {
    const auto merge = [](Real<T> first, Real<T> second) { return hypot(first, second); };
    Real<T> length = 0;
#pragma unroll 1
    for (int row = k + 1 + threadIdx.x; row < rows; row += kBlockThreads) {
        length = merge(length, merge(real_part(a.at(row, k)), imaginary_part(a.at(row, k))));
    }
    return merge_in_block(length, merge);
}

/// Leaves R's element on the diagonal, and below it the v of I - tau v v^H, whose first element is 1. Returns tau.
template <typename T>
__device__ T make_reflection(const View<T>& a, int k, int rows) {
    __shared__ T tau;
    __shared__ T divisor;
    const Real<T> below = length_below(a, k, rows);
    if (threadIdx.x == 0) {
        const T head = a.at(k, k);
        const Real<T> rest = hypot(imaginary_part(head), below);
        const T diagonal = rest == 0 ? head : T(-copysign(hypot(real_part(head), rest), real_part(head)));
        tau = rest == 0 ? T(0) : (diagonal - head) / diagonal;
        divisor = rest == 0 ? T(1) : head - diagonal;
        a.at(k, k) = diagonal;
    }
    __syncthreads();
#pragma unroll 1
    for (int row = k + 1 + threadIdx.x; row < rows; row += kBlockThreads) a.at(row, k) = a.at(row, k) / divisor;
    __syncthreads();
    return tau;
}

/// Applies the adjoint of reflection `k` of `a` to some columns of `to`, with a thread for each.
template <typename T>
__device__ void reflect(const View<T>& a, int k, int rows, T tau, const View<T>& to, int first, int end) {
    const auto v = [&](int row) { return row == k ? T(1) : a.at(row, k); };
#pragma unroll 1
    for (int column = first + threadIdx.x; column < end; column += kBlockThreads) {
        T sum = 0;
#pragma unroll 1
        for (int row = k; row < rows; ++row) sum = multiply_add(conjugate(v(row)), to.at(row, column), sum);
        const T factor = T(0) - conjugate(tau) * sum;
#pragma unroll 1
        for (int row = k; row < rows; ++row) to.at(row, column) = multiply_add(factor, v(row), to.at(row, column));
    }
}

template <typename T>
__device__ void factorize(const OrthogonalFactorization& problem) {
    const View<T> a(problem.a, blockIdx.x);
    const int rows = problem.size.rows;
    const int columns = problem.size.columns;
    for (int k = 0; k < min(rows, columns); ++k) {
        const T tau = make_reflection(a, k, rows);
        if (threadIdx.x == 0 && problem.taus.data) View<T>(problem.taus, blockIdx.x).at(k, 0) = tau;
        reflect(a, k, rows, tau, a, k + 1, columns);
        if (problem.b_columns > 0) reflect(a, k, rows, tau, View<T>(problem.b, blockIdx.x), 0, problem.b_columns);
        __syncthreads();
    }
}

}  // namespace

ZLUDA_KERNELS(geqrf, OrthogonalFactorization, factorize)

}  // namespace zluda::libraries::algebra
