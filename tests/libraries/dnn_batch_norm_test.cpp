#include "tests/libraries/dnn_fixture.h"

namespace zluda::test {
namespace {

struct Batch {
    const char* name;
    cudnnDataType_t type;
    cudnnTensorFormat_t format;
    cudnnBatchNormMode_t mode;
    Sizes x, parameters;
};

const Batch kBatches[] = {
    {"spatial", CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, CUDNN_BATCHNORM_SPATIAL, {3, 4, 11, 9}, {1, 4, 1, 1}},
    {"per_activation", CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, CUDNN_BATCHNORM_PER_ACTIVATION, {9, 2, 3, 2}, {1, 2, 3, 2}},
    {"volume", CUDNN_DATA_DOUBLE, CUDNN_TENSOR_NCHW, CUDNN_BATCHNORM_SPATIAL, {2, 3, 2, 3, 4}, {1, 3, 1, 1, 1}},
    {"half", CUDNN_DATA_HALF, CUDNN_TENSOR_NHWC, CUDNN_BATCHNORM_SPATIAL, {2, 8, 5, 3}, {1, 8, 1, 1}},
};

class BatchNorm : public testing::TestWithParam<Batch> {};

INSTANTIATE_TEST_SUITE_P(Batches, BatchNorm, testing::ValuesIn(kBatches),
                         [](const auto& info) { return info.param.name; });

TEST_P(BatchNorm, TrainsAndInfers) {
    constexpr double kEpsilon = 1e-3;
    constexpr double kMomentum = 0.75;
    const Batch& batch = GetParam();
    handle();
    const auto activations = [&] { return Tensor(batch.type, batch.format, batch.x); };
    const auto parameters = [&] {
        return Tensor(batch.type == CUDNN_DATA_DOUBLE ? batch.type : CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW,
                      batch.parameters);
    };
    Tensor x = activations(), y = activations(), inferred = activations(), dy = activations(), dx = activations(),
           dx_unsaved = activations();
    Tensor scale = parameters(), bias = parameters(), running_mean = parameters(), running_variance = parameters();
    Tensor mean = parameters(), inverse = parameters(), dscale = parameters(), dbias = parameters();
    std::ranges::fill(running_variance.values, 2);
    running_variance.upload();

    for_each_index(batch.parameters, [&](const Sizes& p) {
        std::vector<Sizes> members;
        for_each_index(batch.x, [&](const Sizes& i) {
            for (size_t axis = 0; axis < i.size(); ++axis) {
                if (batch.parameters[axis] != 1 && i[axis] != p[axis]) return;
            }
            members.push_back(i);
        });
        const double n = members.size();
        const auto sum = [&](auto term) {
            double total = 0;
            for (const Sizes& i : members) total += term(i);
            return total;
        };
        mean.at(p) = sum([&](const Sizes& i) { return x.at(i); }) / n;
        const double variance = sum([&](const Sizes& i) { return std::pow(x.at(i) - mean.at(p), 2); }) / n;
        inverse.at(p) = 1 / std::sqrt(variance + kEpsilon);
        running_mean.at(p) = std::lerp(running_mean.at(p), mean.at(p), kMomentum);
        running_variance.at(p) = std::lerp(running_variance.at(p), variance * n / (n - 1), kMomentum);
        const auto normal = [&](const Sizes& i) { return (x.at(i) - mean.at(p)) * inverse.at(p); };
        dbias.at(p) = sum([&](const Sizes& i) { return dy.at(i); });
        dscale.at(p) = sum([&](const Sizes& i) { return dy.at(i) * normal(i); });
        for (const Sizes& i : members) {
            y.at(i) = normal(i) * scale.at(p) + bias.at(p);
            inferred.at(i) +=
                (x.at(i) - running_mean.at(p)) / std::sqrt(running_variance.at(p) + kEpsilon) * scale.at(p) +
                bias.at(p);
            dx.at(i) = scale.at(p) * inverse.at(p) * (dy.at(i) - (dbias.at(p) + normal(i) * dscale.at(p)) / n);
        }
    });
    dx_unsaved.values = dx.values;

    const Factor one(x, 1);
    const Factor zero(x, 0);
    OK(cudnnDeriveBNTensorDescriptor(scale.descriptor, x.descriptor, batch.mode));
    OK(cudnnBatchNormalizationForwardTraining(
        handle(), batch.mode, one, zero, x.descriptor, x.data(), y.descriptor, y.data(), scale.descriptor, scale.data(),
        bias.data(), kMomentum, running_mean.data(), running_variance.data(), kEpsilon, mean.data(), inverse.data()));
    OK(cudnnBatchNormalizationForwardInference(handle(), batch.mode, one, one, x.descriptor, x.data(),
                                               inferred.descriptor, inferred.data(), scale.descriptor, scale.data(),
                                               bias.data(), running_mean.data(), running_variance.data(), kEpsilon));
    const auto backward = [&](Tensor& result, const void* saved_mean, const void* saved_inverse) {
        return cudnnBatchNormalizationBackward(handle(), batch.mode, one, zero, one, zero, x.descriptor, x.data(),
                                               dy.descriptor, dy.data(), result.descriptor, result.data(),
                                               scale.descriptor, scale.data(), dscale.data(), dbias.data(), kEpsilon,
                                               saved_mean, saved_inverse);
    };
    OK(backward(dx, mean.data(), inverse.data()));
    OK(backward(dx_unsaved, nullptr, nullptr));
    EXPECT_EQ(CUDNN_STATUS_CATEGORY(backward(dx, mean.data(), nullptr)), CUDNN_STATUS_BAD_PARAM);

    y.check("y");
    inferred.check("inferred y");
    running_mean.check("running mean");
    running_variance.check("running variance");
    dx.check("dx");
    dx_unsaved.check("dx without saved statistics");
    dscale.check("dscale");
    dbias.check("dbias");
}

}  // namespace
}  // namespace zluda::test
