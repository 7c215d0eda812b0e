#include <bit>

#include "libraries/algebra/algebra.h"
#include "libraries/algebra/types.h"
#include "libraries/frame/kernels.h"

extern "C" const char zluda_ptx_orthogonal[];
extern "C" const char zluda_ptx_solvers[];

namespace zluda::libraries::algebra {
namespace {

constexpr Scalar kOne = {.real = 1};
constexpr Scalar kMinusOne = {.real = -1};

/// Halves a lower triangle until it fits the kernel, so that most of the work is in products.
void apply_lower(const Triangular& problem, CUstream stream) {
    const Size& size = problem.size;
    if (size.rows <= Triangular::kLeafRows) {
        const int64_t blocks = divide_up(size.columns, kWarpThreads) * size.batch;
        launch(zluda_ptx_solvers, "triangular_" + name_of(problem.a.type), {{blocks}, {kWarpThreads}, stream}, problem);
        return;
    }
    const int64_t split = std::bit_floor<uint64_t>(size.rows - 1);
    Triangular top = problem;
    top.size.rows = split;
    Triangular bottom = problem;
    bottom.size.rows -= split;
    bottom.a = problem.a.from(split, split);
    bottom.b = problem.b.from(split, 0);
    Product corner = {.size = bottom.size,
                      .depth = split,
                      .arithmetic = problem.a.type,
                      .alpha = problem.inverts ? kMinusOne : problem.alpha,
                      .a = problem.a.from(split, 0),
                      .b = top.b,
                      .beta = problem.inverts ? problem.alpha : kOne,
                      .c = bottom.b,
                      .d = bottom.b};
    if (problem.inverts) bottom.alpha = kOne;

    // The corner needs the top of b solved, or not yet multiplied.
    apply_lower(problem.inverts ? top : bottom, stream);
    multiply(corner, stream);
    apply_lower(problem.inverts ? bottom : top, stream);
}

void launch_per_matrix(const char* kernel, const Factorization& problem, CUstream stream) {
    const Launch shape = {{problem.size.batch}, {kBlockThreads}, stream};
    launch(zluda_ptx_solvers, kernel + name_of(problem.a.type), shape, problem);
}

}  // namespace

void apply(Triangular problem, CUstream stream) {
    if (problem.size.is_empty()) return;
    if (problem.alpha.is_known_zero()) {
        apply({.operation = Elementwise::Operation::sum, .size = problem.size, .x = problem.b, .out = problem.b},
              stream);
        return;
    }
    if (problem.part == Part::upper) {
        // With its rows and columns in reverse order, it is a lower triangle.
        const int64_t rows = problem.size.rows;
        problem.a = problem.a.upside_down(rows).transposed().upside_down(rows).transposed();
        problem.b = problem.b.upside_down(rows);
    }
    apply_lower(problem, stream);
}

void factorize(const Factorization& problem, CUstream stream) { launch_per_matrix("getrf_", problem, stream); }

void solve_factorized(const Factorization& factors, bool is_transposed, const Matrix& b, CUstream stream) {
    if (factors.size.is_empty()) return;
    const Factorization swaps = {.size = factors.size, .a = b, .pivots = factors.pivots, .is_backwards = is_transposed};
    if (factors.pivots && !is_transposed) launch_per_matrix("swap_rows_", swaps, stream);
    for (const Part part : {Part::lower, Part::upper}) {
        apply(Triangular{.size = factors.size,
                         .part = part,
                         .has_unit_diagonal = part == (is_transposed ? Part::upper : Part::lower),
                         .alpha = kOne,
                         .a = is_transposed ? factors.a.transposed() : factors.a,
                         .b = b},
              stream);
    }
    if (factors.pivots && is_transposed) launch_per_matrix("swap_rows_", swaps, stream);
}

void invert_factorized(const Factorization& factors, const Matrix& inverse, CUstream stream) {
    launch_per_matrix("find_zero_pivot_", factors, stream);
    launch_per_matrix("identity_", {.size = factors.size, .a = inverse}, stream);
    solve_factorized(factors, false, inverse, stream);
}

void factorize(const OrthogonalFactorization& problem, CUstream stream) {
    if (problem.size.is_empty()) return;
    const Launch shape = {{problem.size.batch}, {kBlockThreads}, stream};
    launch(zluda_ptx_orthogonal, "geqrf_" + name_of(problem.a.type), shape, problem);
}

void solve_least_squares(const OrthogonalFactorization& problem, int* first_zero, CUstream stream) {
    factorize(problem, stream);
    const Size size = {problem.size.columns, problem.b_columns, problem.size.batch};
    if (first_zero)
        launch_per_matrix("find_zero_pivot_", {.size = size, .a = problem.a, .first_zero = first_zero}, stream);
    apply(Triangular{.size = size, .part = Part::upper, .alpha = kOne, .a = problem.a, .b = problem.b}, stream);
}

}  // namespace zluda::libraries::algebra
