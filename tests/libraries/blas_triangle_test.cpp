// Symmetric, Hermitian and triangular matrices, and the LU factorisation.
#include "tests/libraries/blas_fixture.h"

namespace zluda::test {
namespace {

constexpr cublasOperation_t kN = CUBLAS_OP_N;
constexpr int kRows = 70, kColumns = 37;
/// Rounding errors grow with the length of a solution.
constexpr double kSolverSlack = 200;

/// The whole matrix that a triangle of `a` stands for.
Formula mirrored(const Array& a, cublasFillMode_t fill, bool is_hermitian) {
    return [=, stored = a.under()](int i, int j) {
        if (is_hermitian && i == j) return Number(stored(i, i).real());
        if (is_inside(fill, i, j)) return stored(i, j);
        return is_hermitian ? std::conj(stored(j, i)) : stored(j, i);
    };
}

void assign_triangle(Array& c, cublasFillMode_t fill, const Formula& formula) {
    c.assign([&](int i, int j) { return is_inside(fill, i, j) ? formula(i, j) : c.at(i, j); });
}

Formula mirror_image(const Formula& a, bool is_hermitian) {
    return [=](int i, int j) { return is_hermitian ? std::conj(a(j, i)) : a(j, i); };
}

#define MIRRORED(name, ...) \
    (is_hermitian ? BY_TYPE(Ssy##name, Dsy##name, Che##name, Zhe##name, __VA_ARGS__) : BLAS(sy##name, __VA_ARGS__))

TEST_P(EachType, RankUpdates) {
    const int k = 5;
    for (const bool is_hermitian : {false, true}) {
        Scalar real_alpha(is_hermitian ? real_type : type, alpha.value()),
            real_beta(is_hermitian ? real_type : type, beta.value());
        const Number second_alpha = is_hermitian ? std::conj(alpha.value()) : alpha.value();
        for (const cublasFillMode_t fill : kFills) {
            for (const cublasOperation_t op : {kN, is_hermitian ? CUBLAS_OP_C : CUBLAS_OP_T}) {
                Array a(type, stored(op, {kRows, k})), b(type, stored(op, {kRows, k})), c(type, {kRows, kRows});
                const auto update = [&](int depth, Number factor, const Formula& left, const Formula& right,
                                        Number old) {
                    return product(depth, factor, left, mirror_image(right, is_hermitian), old,
                                   mirrored(c, fill, is_hermitian));
                };
                const auto update_twice = [&](int depth, const Formula& left, const Formula& right, Number old) {
                    return product(depth, second_alpha, right, mirror_image(left, is_hermitian), 1,
                                   update(depth, alpha.value(), left, right, old));
                };
                OK(MIRRORED(rk, fill, op, kRows, k, real_alpha.pointer(), a.pointer(), a.ld, real_beta.pointer(),
                            c.pointer(), c.ld));
                assign_triangle(c, fill, update(k, real_alpha.value(), a.under(op), a.under(op), real_beta.value()));
                EXPECT_TRUE(c.matches());
                OK(MIRRORED(r2k, fill, op, kRows, k, alpha.pointer(), a.pointer(), a.ld, b.pointer(), b.ld,
                            real_beta.pointer(), c.pointer(), c.ld));
                assign_triangle(c, fill, update_twice(k, a.under(op), b.under(op), real_beta.value()));
                EXPECT_TRUE(c.matches());
                if (op != kN) continue;
                OK(MIRRORED(r, fill, kRows, real_alpha.pointer(), a.pointer(), 1, c.pointer(), c.ld));
                assign_triangle(c, fill, update(1, real_alpha.value(), a.under(), a.under(), 1));
                OK(MIRRORED(r2, fill, kRows, alpha.pointer(), a.pointer(), 1, b.pointer(), 1, c.pointer(), c.ld));
                assign_triangle(c, fill, update_twice(1, a.under(), b.under(), 1));
                EXPECT_TRUE(c.matches());
            }
        }
    }
}

TEST_P(EachType, ProductsWithAMirroredMatrix) {
    const int m = 35, n = 6;
    for (const bool is_hermitian : {false, true}) {
        for (const cublasFillMode_t fill : kFills) {
            Array a(type, {m, m}), b(type, {m, n}), c(type, {m, n}), y(type, {m});
            const Formula whole = mirrored(a, fill, is_hermitian);
            for (const cublasSideMode_t side : kSides) {
                OK(MIRRORED(mm, side, fill, m, n, alpha.pointer(), a.pointer(), a.ld, b.pointer(), b.ld, beta.pointer(),
                            c.pointer(), c.ld));
                c.assign(side == CUBLAS_SIDE_LEFT
                             ? product(m, alpha.value(), whole, b.under(), beta.value(), c.under())
                             : product(n, alpha.value(), b.under(), whole, beta.value(), c.under()));
                EXPECT_TRUE(c.matches());
            }
            OK(MIRRORED(mv, fill, m, alpha.pointer(), a.pointer(), a.ld, b.pointer(), 1, beta.pointer(), y.pointer(),
                        1));
            y.assign(product(m, alpha.value(), whole, b.under(), beta.value(), y.under()));
            EXPECT_TRUE(y.matches());
        }
    }
}

/// Makes every matrix of `a` well conditioned, with or without its diagonal.
void tame(Array& a) {
    for (int batch = 0; batch < a.shape.batch; ++batch) {
        a.assign([&](int i, int j) { return i == j ? a.at(i, i, batch) + 3.0 : a.at(i, j, batch) / 16.0; }, batch);
    }
    a.upload();
}

Formula triangle(const Array& a, cublasFillMode_t fill, cublasOperation_t op, cublasDiagType_t diagonal,
                 int batch = 0) {
    return [=, whole = a.under(op, batch)](int i, int j) {
        if (i == j && diagonal == CUBLAS_DIAG_UNIT) return Number(1);
        return (op == kN ? is_inside(fill, i, j) : is_inside(fill, j, i)) ? whole(i, j) : 0;
    };
}

TEST_P(EachType, SolvingUndoesATriangularProduct) {
    Scalar inverse(type, 1.0 / alpha.value());
    for (int round = 0; round < 24; ++round) {
        SCOPED_TRACE(round);
        const cublasSideMode_t side = kSides[round % 2];
        const cublasFillMode_t fill = kFills[round / 2 % 2];
        const cublasDiagType_t diagonal = round / 4 % 2 ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT;
        const cublasOperation_t op = kOperations[round / 8];
        const int m = random_between(1, kColumns), n = random_between(1, kColumns);
        const int order = side == CUBLAS_SIDE_LEFT ? m : n;
        Array a(type, {order, order}), b(type, {m, n}), c(type, {m, n}), x(type, {2 * order});
        tame(a);
        const Formula t = triangle(a, fill, op, diagonal);

        OK(BLAS(trmm, side, fill, op, diagonal, m, n, alpha.pointer(), a.pointer(), a.ld, b.pointer(), b.ld,
                c.pointer(), c.ld));
        c.assign(side == CUBLAS_SIDE_LEFT ? product(m, alpha.value(), t, b.under())
                                          : product(n, alpha.value(), b.under(), t));
        EXPECT_TRUE(c.matches());
        OK(BLAS(trsm, side, fill, op, diagonal, m, n, inverse.pointer(), a.pointer(), a.ld, c.pointer(), c.ld));
        c.assign(b.under());
        EXPECT_TRUE(c.matches(kSolverSlack));

        const Formula before = x.under();
        const Formula after = product(order, 1, t, [&](int i, int) { return before(2 * (order - 1 - i), 0); });
        OK(BLAS(trmv, fill, op, diagonal, order, a.pointer(), a.ld, x.pointer(), -2));
        for (int i = 0; i < order; ++i) x.element(i, order, -2) = after(i, 0);
        EXPECT_TRUE(x.matches());
        OK(BLAS(trsv, fill, op, diagonal, order, a.pointer(), a.ld, x.pointer(), -2));
        x.assign(before);
        EXPECT_TRUE(x.matches(kSolverSlack));
    }
}

TEST_P(EachType, BatchedTriangularSolve) {
    const int batch = 2, n = 3;
    Array a(type, {kRows, kRows, batch}), x(type, {kRows, n, batch}), b(type, {kRows, n, batch});
    tame(a);
    for (int i = 0; i < batch; ++i)
        b.assign(product(kRows, 0.5, triangle(a, CUBLAS_FILL_MODE_UPPER, kN, CUBLAS_DIAG_NON_UNIT, i), x.under(kN, i)),
                 i);
    b.upload();
    Scalar two(type, 2);
    OK(BLAS(trsmBatched, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_UPPER, kN, CUBLAS_DIAG_NON_UNIT, kRows, n, two.pointer(),
            a.pointers(), a.ld, b.pointers(), b.ld, batch));
    for (int i = 0; i < batch; ++i) b.assign(x.under(kN, i), i);
    EXPECT_TRUE(b.matches(kSolverSlack));
}

TEST_P(EachType, FactorsSolveAndInvert) {
    const int n = 21, columns = 3, batch = 2;
    Array a(type, {n, n, batch}), pivots(CUDA_R_32I, {n, batch, 1, 0}), info(CUDA_R_32I, {batch});
    tame(a);
    // Out of order, so that the factorisation has to swap rows.
    for (int i = 0; i < batch; ++i)
        a.assign([old = a.under(kN, i)](int row, int j) { return old((5 * row + 3) % n, j); }, i);
    a.upload();
    OK(BLAS(getrfBatched, n, a.pointers(), a.ld, pivots.pointer(), info.pointer(), batch));
    info.assign([](int, int) { return 0; });
    EXPECT_TRUE(info.matches());
    pivots.download();
    EXPECT_EQ(pivots.at(0), 13.0) << "row 12 has the first row's diagonal";

    for (const cublasOperation_t op : kOperations) {
        Array x(type, {n, columns, batch}), b(type, {n, columns, batch});
        for (int i = 0; i < batch; ++i) b.assign(product(n, 1, a.under(op, i), x.under(kN, i)), i);
        b.upload();
        int wrong_argument = 1;
        OK(BLAS(getrsBatched, op, n, columns, a.pointers(), a.ld, pivots.pointer(), b.pointers(), b.ld, &wrong_argument,
                batch));
        EXPECT_EQ(wrong_argument, 0);
        for (int i = 0; i < batch; ++i) b.assign(x.under(kN, i), i);
        EXPECT_TRUE(b.matches(kSolverSlack)) << op;
    }

    Array inverse(type, {n, n, batch});
    OK(BLAS(getriBatched, n, a.pointers(), a.ld, pivots.pointer(), inverse.pointers(), inverse.ld, info.pointer(),
            batch));
    EXPECT_TRUE(info.matches());
    inverse.download();
    const Formula identity = product(n, 1, a.under(kN, 1), inverse.under(kN, 1));
    for (int i = 0; i < n * n; ++i) EXPECT_LT(std::abs(identity(i / n, i % n) - Number(i / n == i % n)), 1e-5);
}

TEST_P(EachType, ReflectionsAndRMultiplyToTheMatrix) {
    const int batch = 2;
    for (const auto& [m, n] : {std::pair(140, 5), {4, 7}}) {
        const int reflections = std::min(m, n);
        Array a(type, {m, n, batch}), taus(type, {reflections, 1, batch});
        const Formula original = a.under(kN, 1);
        int wrong_argument = 1;
        OK(BLAS(geqrfBatched, m, n, a.pointers(), a.ld, taus.pointers(), &wrong_argument, batch));
        EXPECT_EQ(wrong_argument, 0);
        a.download();
        taus.download();
        for (int j = 0; j < n; ++j) {
            std::vector<Number> column(m);
            for (int i = 0; i <= j && i < m; ++i) column[i] = a.at(i, j, 1);
            for (int k = reflections - 1; k >= 0; --k) {
                const auto v = [&](int i) { return i == k ? 1 : a.at(i, k, 1); };
                Number sum = 0;
                for (int i = k; i < m; ++i) sum += std::conj(v(i)) * column[i];
                for (int i = k; i < m; ++i) column[i] -= taus.at(k, 0, 1) * sum * v(i);
            }
            for (int i = 0; i < m; ++i) EXPECT_LT(std::abs(column[i] - original(i, j)), 1e-4) << i << " " << j;
        }
    }
}

TEST_P(EachType, LeastSquaresLeaveAResidualOrthogonalToTheColumns) {
    const int m = 30, n = 18, columns = 3, batch = 2;
    Array a(type, {m, n, batch}), b(type, {m, columns, batch}), first_zero(CUDA_R_32I, {batch});
    for (int i = 0; i < m; ++i) a.at(i, 4, 0) = 0;
    a.upload();
    const Formula matrix = a.under(kN, 1), adjoint = a.under(CUBLAS_OP_C, 1), wanted = b.under(kN, 1);
    int wrong_argument = 1;
    const auto solve = [&](cublasOperation_t op, int rows) {
        return BLAS(gelsBatched, op, rows, n, columns, a.pointers(), a.ld, b.pointers(), b.ld, &wrong_argument,
                    first_zero.pointer(), batch);
    };
    OK(solve(kN, m));
    EXPECT_EQ(wrong_argument, 0);
    first_zero.assign([](int i, int) { return i == 0 ? 5 : 0; });
    EXPECT_TRUE(first_zero.matches());
    b.download();
    const Formula gradient = product(m, 1, adjoint, product(n, 1, matrix, b.under(kN, 1), -1, wanted));
    for (int i = 0; i < n * columns; ++i) EXPECT_LT(std::abs(gradient(i % n, i / n)), 1e-3);

    EXPECT_EQ(solve(kN, n - 1), CUBLAS_STATUS_NOT_SUPPORTED);
    EXPECT_EQ(solve(CUBLAS_OP_T, m), CUBLAS_STATUS_NOT_SUPPORTED);
    EXPECT_EQ(solve(kN, a.ld + 1), CUBLAS_STATUS_INVALID_VALUE);
    EXPECT_EQ(wrong_argument, -5);
}

TEST_F(BlasTest, FactorizesWithoutPivotsAndFindsTheZero) {
    Array a(CUDA_R_32F, {2, 2}), info(CUDA_R_32I, {1});
    a.assign([](int i, int j) { return (i + 1) * (j + 2); });
    a.upload();
    OK(cublasSgetrfBatched(handle, 2, a.pointers(), a.ld, nullptr, info.pointer(), 1));
    a.at(1, 0) = 2;
    a.at(1, 1) = 0;
    info.at(0) = 2;
    EXPECT_TRUE(a.matches());
    EXPECT_TRUE(info.matches());
}

}  // namespace
}  // namespace zluda::test
