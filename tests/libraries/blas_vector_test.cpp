// Level 1, and the handle's settings.
#include "tests/libraries/blas_fixture.h"

namespace zluda::test {
namespace {

double magnitude(Number value) { return std::abs(value.real()) + std::abs(value.imag()); }

TEST_P(EachType, VectorsWithAnyIncrement) {
    for (const auto [n, incx, incy] : {std::array{1, 1, 1}, {129, 2, -3}, {300, -1, 1}, {0, 1, 1}}) {
        Array x(type, {3 * n}), y(type, {3 * n});
        const auto for_each = [&](const std::function<void(Number&, Number&)>& change) {
            for (int i = 0; i < n; ++i) change(x.element(i, n, incx), y.element(i, n, incy));
            return x.matches() && y.matches();
        };
        OK(BLAS(axpy, n, alpha.pointer(), x.pointer(), incx, y.pointer(), incy));
        EXPECT_TRUE(for_each([&](Number& a, Number& b) { b += alpha.value() * a; }));
        OK(BLAS(swap_64, n, x.pointer(), incx, y.pointer(), incy));
        EXPECT_TRUE(for_each([&](Number& a, Number& b) { std::swap(a, b); }));
        Scalar cosine(real_type, 0.5);
        OK(BLAS(rot, n, x.pointer(), incx, y.pointer(), incy, cosine.pointer(), beta.pointer()));
        EXPECT_TRUE(for_each([&](Number& a, Number& b) {
            const Number old = std::exchange(a, 0.5 * a + beta.value() * b);
            b = 0.5 * b - std::conj(beta.value()) * old;
        }));
        OK(BLAS(copy, n, x.pointer(), incx, y.pointer(), incy));
        EXPECT_TRUE(for_each([&](Number& a, Number& b) { b = a; }));
        OK(BY_TYPE(Sscal, Dscal, Csscal, Zdscal, n, cosine.pointer(), x.pointer(), std::abs(incx)));
        OK(BLAS(scal, n, alpha.pointer(), x.pointer(), std::abs(incx)));
        EXPECT_TRUE(for_each([&](Number& a, Number&) { a *= 0.5 * alpha.value(); }));
    }
}

TEST_P(EachType, Reductions) {
    for (const int n : {0, 1, 200, 3001}) {
        SCOPED_TRACE(n);
        Array x(type, {2 * n}), y(type, {n});
        Number plain = 0, conjugated = 0;
        double squares = 0, magnitudes = 0;
        int largest = 0, smallest = 0;
        for (int i = 0; i < n; ++i) {
            const Number value = x.at(2 * i);
            plain += value * y.at(n - 1 - i);
            conjugated += std::conj(value) * y.at(n - 1 - i);
            squares += std::norm(value);
            magnitudes += magnitude(value);
            if (i == 0 || magnitude(value) > magnitude(x.at(2 * largest - 2))) largest = i + 1;
            if (i == 0 || magnitude(value) < magnitude(x.at(2 * smallest - 2))) smallest = i + 1;
        }
        Scalar result(type, 7), real(real_type, 7);
        OK(BY_TYPE(Sdot, Ddot, Cdotu, Zdotu, n, x.pointer(), 2, y.pointer(), -1, result.pointer()));
        EXPECT_EQ(result.value(), plain);
        OK(BY_TYPE(Sdot, Ddot, Cdotc, Zdotc, n, x.pointer(), 2, y.pointer(), -1, result.pointer()));
        EXPECT_EQ(result.value(), conjugated);
        OK(BY_TYPE(Sasum, Dasum, Scasum, Dzasum, n, x.pointer(), 2, real.pointer()));
        EXPECT_EQ(real.value(), magnitudes);
        OK(BY_TYPE(Snrm2, Dnrm2, Scnrm2, Dznrm2, n, x.pointer(), 2, real.pointer()));
        EXPECT_NEAR(real.value().real(), std::sqrt(squares), 2e-5);
        int narrow = -1;
        int64_t wide = -1;
        OK(BY_TYPE(Isamax, Idamax, Icamax, Izamax, n, x.pointer(), 2, &narrow));
        OK(BY_TYPE(Isamin_64, Idamin_64, Icamin_64, Izamin_64, n, x.pointer(), 2, &wide));
        EXPECT_EQ(narrow, largest);
        EXPECT_EQ(wide, smallest);
    }
}

TEST_P(EachType, NormsWhoseSquaresAreOutOfRange) {
    const double huge = real_type == CUDA_R_32F ? 1e30 : 1e300;
    for (const double size : {huge, 1 / huge}) {
        Array x(type, {100});
        x.assign([&](int, int) { return size; });
        x.upload();
        Scalar norm(real_type);
        OK(BY_TYPE(Snrm2, Dnrm2, Scnrm2, Dznrm2, 100, x.pointer(), 1, norm.pointer()));
        EXPECT_NEAR(norm.value().real() / size, 10, 1e-5);
    }
}

TEST_F(BlasTest, VectorsOfHalves) {
    for (const cudaDataType type : {CUDA_R_16F, CUDA_R_16BF}) {
        Array x(type, {150}), y(type, {150});
        Number dot = 0;
        for (int i = 0; i < 150; ++i) dot += x.at(i) * y.at(i);
        Scalar result(type);
        OK(cublasDotEx(handle, 150, x.pointer(), type, 1, y.pointer(), type, 1, result.pointer(), type, CUDA_R_32F));
        EXPECT_NEAR(result.value().real(), dot.real(), std::abs(dot) / 128);
        const float alpha = 0.5;
        OK(cublasAxpyEx(handle, 150, &alpha, CUDA_R_32F, x.pointer(), type, 1, y.pointer(), type, 1, CUDA_R_32F));
        OK(cublasScalEx(handle, 150, &alpha, CUDA_R_32F, y.pointer(), type, 1, CUDA_R_32F));
        for (int i = 0; i < 150; ++i) y.at(i) = 0.5 * (y.at(i) + 0.5 * x.at(i));
        EXPECT_TRUE(y.matches(0));
    }
}

TEST_F(BlasTest, ModifiedRotations) {
    // The flag, and the matrix that it makes of {2, 3, 4, 5}, column by column.
    for (const auto [flag, h11, h21, h12, h22] :
         {std::array{-2.0, 1.0, 0.0, 0.0, 1.0}, {-1, 2, 3, 4, 5}, {0, 1, 3, 4, 1}, {1, 2, -1, 1, 5}}) {
        Array x(CUDA_R_64F, {40}), y(CUDA_R_64F, {40});
        const double rotation[] = {flag, 2, 3, 4, 5};
        OK(cublasDrotm(handle, 40, x.pointer(), 1, y.pointer(), 1, rotation));
        for (int i = 0; i < 40; ++i) {
            const Number old = std::exchange(x.at(i), h11 * x.at(i) + h12 * y.at(i));
            y.at(i) = h21 * old + h22 * y.at(i);
        }
        EXPECT_TRUE(x.matches() && y.matches()) << flag;
    }
}

TEST_P(EachType, RotationsThatClearANumber) {
    for (const auto& [first, second] :
         {std::pair<Number, Number>{{3, 1}, {-4, 2}}, {{-4, 1}, {3, 0}}, {0, {2, 1}}, {2, 0}}) {
        Scalar a(type, first), b(type, second), c(real_type), s(type);
        const Number x = a.value(), y = b.value();
        OK(BLAS(rotg, a.pointer(), b.pointer(), c.pointer(), s.pointer()));
        EXPECT_LT(std::abs(c.value() * x + s.value() * y - a.value()), 1e-5);
        EXPECT_LT(std::abs(c.value() * y - std::conj(s.value()) * x), 1e-5);
        EXPECT_NEAR(std::norm(c.value()) + std::norm(s.value()), 1, 1e-6);
    }
}

TEST_F(BlasTest, RotationsOfRealNumbersAreEncodedInB) {
    Array numbers(CUDA_R_64F, {.rows = 4});
    numbers.at(0) = 3;
    numbers.at(1) = -4;
    numbers.upload();
    double* first = numbers.pointer();
    OK(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE));
    OK(cublasDrotg(handle, first, first + 1, first + 2, first + 3));
    numbers.assign([](int i, int) { return std::array{-5.0, -1 / 0.6, -0.6, 0.8}[i]; });
    EXPECT_TRUE(numbers.matches());
}

TEST_F(BlasTest, ModifiedRotationsClearANumberAndKeepTheWeightedLength) {
    struct Case {
        std::array<double, 4> inputs;
        double form;
    };
    const Case cases[] = {{{2, 3, 5, 1}, 0},    {{2, 3, 1, -5}, 1},    {{2, 3, 5, 0}, -2},   {{2, -0.5, 5, 1}, 0},
                          {{1e9, 3, 5, 1}, -1}, {{2, 1e-9, 5, 1}, -1}, {{1e-9, 3, 1, 5}, -1}};
    for (const cublasPointerMode_t mode : {CUBLAS_POINTER_MODE_HOST, CUBLAS_POINTER_MODE_DEVICE}) {
        for (const auto& [inputs, form] : cases) {
            const auto [d1, d2, x, y] = inputs;
            // What the form implies stays as it is.
            std::array<double, 9> all{d1, d2, x, y, 9, 1, form == 1 ? -1.0 : 0, form == 1 ? 1.0 : 0, 1};
            Array on_device(CUDA_R_64F, {.rows = all.size()});
            const CUdeviceptr address = reinterpret_cast<CUdeviceptr>(on_device.pointer().address);
            OK(cuMemcpyHtoD(address, all.data(), sizeof(all)));
            double* first = mode == CUBLAS_POINTER_MODE_HOST ? all.data() : static_cast<double*>(on_device.pointer());
            OK(cublasSetPointerMode(handle, mode));
            OK(cublasDrotmg(handle, first, first + 1, first + 2, first + 3, first + 4));
            if (mode == CUBLAS_POINTER_MODE_DEVICE) OK(cuMemcpyDtoH(all.data(), address, sizeof(all)));

            SCOPED_TRACE(testing::PrintToString(inputs) + " gave " + testing::PrintToString(all));
            const auto [new_d1, new_d2, new_x, same_y, found_form, h11, h21, h12, h22] = all;
            EXPECT_EQ(found_form, form);
            EXPECT_NEAR((h11 * x + h12 * y) / new_x, 1, 1e-12);
            EXPECT_NEAR(h21 * x + h22 * y, 0, 1e-12);
            EXPECT_NEAR((new_d1 * h11 * h11 + new_d2 * h21 * h21) / d1, 1, 1e-6);
            EXPECT_NEAR((new_d1 * h12 * h12 + new_d2 * h22 * h22) / d2, 1, 1e-6);
        }
    }
}

TEST_P(EachType, AGraphPassesScalarsOnTheDevice) {
    const int n = 2000;
    Array x(type, {n}), y(type, {n}), dot(type, {1}), a(type, {5, 5}), c(type, {5, 5});
    CUstream stream = nullptr;
    OK(cuStreamCreate(&stream, CU_STREAM_DEFAULT));
    OK(cublasSetStream(handle, stream));
    OK(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE));

    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    OK(BY_TYPE(Sdot, Ddot, Cdotu, Zdotu, n, x.pointer(), 1, y.pointer(), 1, dot.pointer()));
    OK(BLAS(gemm, CUBLAS_OP_N, CUBLAS_OP_N, 5, 5, 5, dot.pointer(), a.pointer(), a.ld, a.pointer(), a.ld, x.pointer(),
            c.pointer(), c.ld));
    CUgraph graph = nullptr;
    OK(cuStreamEndCapture(stream, &graph));
    EXPECT_TRUE(dot.matches() && c.matches()) << "the capture ran something";

    CUgraphExec executable = nullptr;
    OK(cuGraphInstantiate(&executable, graph, 0));
    for (int run = 0; run < 2; ++run) {
        x.at(0) = run + 1;
        x.upload();
        OK(cuGraphLaunch(executable, stream));
        OK(cuStreamSynchronize(stream));
        dot.assign(product(n, 1, x.under(CUBLAS_OP_T), y.under()));
        c.assign(product(5, dot.at(0), a.under(), a.under(), x.at(0), c.under()));
        EXPECT_TRUE(dot.matches());
        EXPECT_TRUE(c.matches());
    }
    OK(cuGraphExecDestroy(executable));
    OK(cuGraphDestroy(graph));
    OK(cublasSetStream(handle, nullptr));
    OK(cuStreamDestroy(stream));
}

TEST_F(BlasTest, ReducesInTheUsersWorkspace) {
    Array x(CUDA_R_32F, {5000}), workspace(CUDA_R_32F, {8192});
    // The second is misaligned, which NVIDIA lets pass.
    for (const int offset : {0, 1}) {
        OK(cublasSetWorkspace(handle, static_cast<char*>(workspace.pointer()) + 4 * offset, 8000 * sizeof(float)));
        float dot = 0;
        OK(cublasSdot(handle, 5000, x.pointer(), 1, x.pointer(), 1, &dot));
        EXPECT_EQ(dot, product(5000, 1, x.under(CUBLAS_OP_T), x.under())(0, 0).real());
    }
}

TEST_F(BlasTest, CopiesToAndFromTheHost) {
    Array a(CUDA_R_32F, {2, 3});
    const std::vector<float> values = {1, 2, 0, 3, 4, 0, 5, 6, 0};
    OK(cublasSetMatrix(2, 3, sizeof(float), values.data(), 3, a.pointer(), a.ld));
    a.assign([](int row, int column) { return 1 + row + 2 * column; });
    EXPECT_TRUE(a.matches());
    std::vector<float> row(5);
    OK(cublasGetVector(3, sizeof(float), a.pointer(), a.ld, row.data(), 2));
    EXPECT_EQ(row, (std::vector<float>{1, 0, 3, 0, 5}));
    EXPECT_EQ(cublasGetVector(3, sizeof(float), a.pointer(), 0, row.data(), 1), CUBLAS_STATUS_INVALID_VALUE);
}

TEST_F(BlasTest, RemembersItsSettings) {
    cublasMath_t math = CUBLAS_PEDANTIC_MATH;
    OK(cublasGetMathMode(handle, &math));
    EXPECT_EQ(math, CUBLAS_DEFAULT_MATH);
    OK(cublasSetMathMode(handle, CUBLAS_TF32_TENSOR_OP_MATH));
    OK(cublasGetMathMode(handle, &math));
    EXPECT_EQ(math, CUBLAS_TF32_TENSOR_OP_MATH);

    cudaStream_t stream = nullptr;
    OK(cublasSetStream(handle, CU_STREAM_PER_THREAD));
    OK(cublasGetStream(handle, &stream));
    EXPECT_EQ(stream, CU_STREAM_PER_THREAD);
    EXPECT_EQ(cublasSetStream(nullptr, stream), CUBLAS_STATUS_NOT_INITIALIZED);

    int version = 0;
    OK(cublasGetVersion(handle, &version));
    EXPECT_EQ(version / 10000, CUBLAS_VER_MAJOR);
    EXPECT_STREQ(cublasGetStatusName(CUBLAS_STATUS_NOT_SUPPORTED), "CUBLAS_STATUS_NOT_SUPPORTED");
}

}  // namespace
}  // namespace zluda::test
