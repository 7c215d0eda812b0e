// Small triangles, and the LU factorisation of a batch of small matrices.
#include "libraries/algebra/kernels/access.cuh"

namespace zluda::libraries::algebra {
namespace {

/// A thread for each column of b. It solves from the top and multiplies from the bottom, so both work in place.
template <typename T>
__device__ void apply_triangle(const Triangular& problem) {
    const Place place = place_of_block(problem.size, {Triangular::kLeafRows, kWarpThreads});
    const int64_t column = place.column + threadIdx.x;
    if (column >= problem.size.columns) return;
    const View<T> a(problem.a, place.batch);
    const View<T> b(problem.b, place.batch);
    const T alpha = value_of<T>(problem.alpha);
    const int rows = problem.size.rows;
    for (int step = 0; step < rows; ++step) {
        const int row = problem.inverts ? step : rows - 1 - step;
        T sum = 0;
#pragma unroll 1
        for (int k = 0; k < row; ++k) sum = multiply_add(a(row, k), b(k, column), sum);
        T value = b(row, column);
        if (problem.inverts) {
            value = alpha * value - sum;
            if (!problem.has_unit_diagonal) value = value / a(row, row);
        } else {
            value = alpha * ((problem.has_unit_diagonal ? value : a(row, row) * value) + sum);
        }
        b.at(row, column) = alpha == T(0) ? T(0) : value;
    }
}

template <typename T>
__device__ void swap_elements(T& first, T& second) {
    const T kept = first;
    first = second;
    second = kept;
}

/// The first row from `k` down with the largest element in column `k`. Only thread 0 gets it.
template <typename T>
__device__ int find_pivot(const View<T>& a, int k, int rows) {
    struct Candidate {
        Real<T> size;
        int row;
    };
    const auto better = [](Candidate first, Candidate second) {
        return second.size > first.size || (second.size == first.size && second.row < first.row) ? second : first;
    };
    Candidate best = {0, k};
#pragma unroll 1
    for (int row = k + threadIdx.x; row < rows; row += kBlockThreads) best = better(best, {magnitude(a(row, k)), row});
    return merge_in_block(best, better).row;
}

template <typename T>
__device__ void factorize(const Factorization& problem) {
    __shared__ int pivot_row;
    const View<T> a(problem.a, blockIdx.x);
    const int n = problem.size.rows;
    int first_zero = 0;
    for (int k = 0; k < n; ++k) {
        if (problem.pivots) {
            const int found = find_pivot(a, k, n);
            if (threadIdx.x == 0) {
                pivot_row = found;
                problem.pivots[int64_t{blockIdx.x} * n + k] = found + 1;
            }
            __syncthreads();
#pragma unroll 1
            for (int j = threadIdx.x; j < n; j += kBlockThreads) swap_elements(a.at(k, j), a.at(pivot_row, j));
            __syncthreads();
        }
        const T pivot = a.at(k, k);
        if (pivot == T(0) && first_zero == 0) first_zero = k + 1;
#pragma unroll 1
        for (int i = k + 1 + threadIdx.x; i < n; i += kBlockThreads) {
            const T factor = pivot == T(0) ? a.at(i, k) : a.at(i, k) / pivot;
            a.at(i, k) = factor;
#pragma unroll 1
            for (int j = k + 1; j < n; ++j) a.at(i, j) = multiply_add(T(0) - factor, a.at(k, j), a.at(i, j));
        }
        __syncthreads();
    }
    if (threadIdx.x == 0 && problem.first_zero) problem.first_zero[blockIdx.x] = first_zero;
}

template <typename T>
__device__ void swap_rows(const Factorization& problem) {
    const View<T> b(problem.a, blockIdx.x);
    const int n = problem.size.rows;
    const int* pivots = problem.pivots + int64_t{blockIdx.x} * n;
    for (int column = threadIdx.x; column < problem.size.columns; column += kBlockThreads) {
#pragma unroll 1
        for (int step = 0; step < n; ++step) {
            const int row = problem.is_backwards ? n - 1 - step : step;
            swap_elements(b.at(row, column), b.at(pivots[row] - 1, column));
        }
    }
}

template <typename T>
__device__ void find_zero_pivot(const Factorization& problem) {
    if (threadIdx.x != 0) return;
    const View<T> a(problem.a, blockIdx.x);
    int first_zero = 0;
#pragma unroll 1
    for (int k = problem.size.rows; k > 0; --k) {
        if (a.at(k - 1, k - 1) == T(0)) first_zero = k;
    }
    problem.first_zero[blockIdx.x] = first_zero;
}

template <typename T>
__device__ void set_identity(const Factorization& problem) {
    const View<T> a(problem.a, blockIdx.x);
    for (int row = threadIdx.x; row < problem.size.rows; row += kBlockThreads) {
#pragma unroll 1
        for (int column = 0; column < problem.size.columns; ++column) a.at(row, column) = T(row == column ? 1 : 0);
    }
}

}  // namespace

ZLUDA_KERNELS(triangular, Triangular, apply_triangle)
ZLUDA_KERNELS(getrf, Factorization, factorize)
ZLUDA_KERNELS(swap_rows, Factorization, swap_rows)
ZLUDA_KERNELS(find_zero_pivot, Factorization, find_zero_pivot)
ZLUDA_KERNELS(identity, Factorization, set_identity)

}  // namespace zluda::libraries::algebra
