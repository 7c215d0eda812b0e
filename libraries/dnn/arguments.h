// What the host passes to the kernels.
#pragma once

#include <cstdint>

namespace zluda::libraries::dnn {

/// Batch, channel, depth, height and width. A tensor with fewer has sizes of 1 after the channel.
constexpr int kAxes = 5;
constexpr int kSpatialAxes = 3;

constexpr int kThreads = 256;

struct Tensor {
    void* data;
    int size[kAxes];
    int64_t stride[kAxes];
};

/// A result is stored as alpha * result + beta * what was there. With beta 0, nothing is read.
struct Blend {
    double alpha;
    double beta;
};

enum class Pass { forward, data_gradient, filter_gradient };

/// A block computes kTileColumns columns of 16 or 64 rows.
constexpr int kTileColumns = 64;

/// One of the tensors is the result, and a gradient has the place of what it is the gradient of.
struct ConvolutionArguments {
    Tensor x;
    Tensor w;
    Tensor y;
    int padding[kSpatialAxes];
    int stride[kSpatialAxes];
    int dilation[kSpatialAxes];
    bool flips_filter;
    Blend blend;
    /// The matrix product of each group.
    int rows;
    int columns;
    int inner;
};

/// Each element of `parameters` has a block, which covers the axes along which `parameters` has size 1.
struct BatchNormArguments {
    Tensor x;
    Tensor result;           ///< y or dx.
    Tensor output_gradient;  ///< dy.
    Tensor parameters;       ///< The layout of all the arrays below.
    const void* scale;
    const void* bias;
    void* running_mean;
    void* running_variance;
    void* saved_mean;
    void* saved_inverse_deviation;
    void* scale_gradient;
    void* bias_gradient;
    double epsilon;
    double momentum;
    Blend blend;
    Blend parameter_blend;
};

}  // namespace zluda::libraries::dnn
