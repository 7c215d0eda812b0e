// A convolution and its two gradients, each as a tiled matrix product whose operands are gathered as they are needed.
//
//   pass              rows              columns          inner
//   forward           output channels   output pixels    input channels and taps
//   data_gradient     input channels    input pixels     output channels and taps
//   filter_gradient   output channels   input channels   output pixels
//                                       and taps
#include "libraries/dnn/elements.h"

namespace zluda::libraries::dnn {
namespace {

constexpr int kStep = 16;  ///< Along the inner dimension.
constexpr int kSide = 16;  ///< The threads form a square.
constexpr int kColumnsPerThread = kTileColumns / kSide;
static_assert(kSide * kSide == kThreads);

/// A pixel with its image, or a tap with its channel.
struct Point {
    int outer;
    int at[kSpatialAxes];
};

__device__ Point point_in(const Tensor& tensor, unsigned index) {
    Point point;
    for (int axis = kSpatialAxes - 1; axis >= 0; --axis) point.at[axis] = take(index, tensor.size[2 + axis]);
    point.outer = index;
    return point;
}

__device__ Place place(int batch, int channel, const Point& point) {
    return {batch, channel, {point.at[0], point.at[1], point.at[2]}};
}

template <Pass kPass, typename T>
class Product {
public:
    __device__ Product(const ConvolutionArguments& problem, int group, int groups)
        : p_(problem), first_input_(group * problem.w.size[1]), first_output_(group * (problem.w.size[0] / groups)) {}

    __device__ Point column(int index) const {
        return point_in(kPass == Pass::forward ? p_.y : kPass == Pass::data_gradient ? p_.x : p_.w, index);
    }

    __device__ Point inner(int index) const { return point_in(kPass == Pass::filter_gradient ? p_.y : p_.w, index); }

    __device__ Sum<T> left(int row, const Point& inner) const {
        if (kPass == Pass::forward) return load<T>(p_.w, place(first_output_ + row, inner.outer, inner));
        if (kPass == Pass::data_gradient) return load<T>(p_.w, place(first_output_ + inner.outer, row, inner));
        return load<T>(p_.y, place(inner.outer, first_output_ + row, inner));
    }

    __device__ Sum<T> right(const Point& inner, const Point& column) const {
        if (kPass == Pass::data_gradient) return output_reached(column, inner);
        return kPass == Pass::forward ? input_under(column, inner) : input_under(inner, column);
    }

    __device__ void store_result(int row, const Point& column, Sum<T> sum) const {
        if (kPass == Pass::forward) store<T>(p_.y, place(column.outer, first_output_ + row, column), sum, p_.blend);
        if (kPass == Pass::data_gradient)
            store<T>(p_.x, place(column.outer, first_input_ + row, column), sum, p_.blend);
        if (kPass == Pass::filter_gradient)
            store<T>(p_.w, place(first_output_ + row, column.outer, column), sum, p_.blend);
    }

private:
    /// From where a window starts without padding to the input under this tap.
    __device__ int reach(const Point& tap, int axis) const {
        const int index = p_.flips_filter ? p_.w.size[2 + axis] - 1 - tap.at[axis] : tap.at[axis];
        return index * p_.dilation[axis] - p_.padding[axis];
    }

    __device__ Sum<T> input_under(const Point& output, const Point& tap) const {
        Place input{output.outer, first_input_ + tap.outer};
        bool exists = true;
        for (int axis = 0; axis < kSpatialAxes; ++axis) {
            input.at[axis] = output.at[axis] * p_.stride[axis] + reach(tap, axis);
            exists &= static_cast<unsigned>(input.at[axis]) < p_.x.size[2 + axis];
        }
        return exists ? load<T>(p_.x, input) : 0;
    }

    __device__ Sum<T> output_reached(const Point& input, const Point& tap) const {
        Place output{input.outer, first_output_ + tap.outer};
        bool exists = true;
        for (int axis = 0; axis < kSpatialAxes; ++axis) {
            const int start = input.at[axis] - reach(tap, axis);
            output.at[axis] = static_cast<unsigned>(start) / p_.stride[axis];
            exists &= start >= 0 && output.at[axis] * p_.stride[axis] == start && output.at[axis] < p_.y.size[2 + axis];
        }
        return exists ? load<T>(p_.y, output) : 0;
    }

    const ConvolutionArguments& p_;
    int first_input_;
    int first_output_;
};

template <Pass kPass, typename T, int kTileRows>
__device__ void convolve(const ConvolutionArguments& problem) {
    constexpr int kRowsPerThread = kTileRows / kSide;
    // Splitting an index takes divisions, so each inner one is split once for the whole block.
    __shared__ Point inner[kStep];
    __shared__ Sum<T> left[kStep][kTileRows + 1];
    __shared__ Sum<T> right[kStep][kTileColumns];

    unsigned block = blockIdx.x;
    const int first_column = take(block, (problem.columns - 1) / kTileColumns + 1) * kTileColumns;
    const int first_row = take(block, (problem.rows - 1) / kTileRows + 1) * kTileRows;
    const Product<kPass, T> product(problem, block, problem.x.size[1] / problem.w.size[1]);
    const int rows = problem.rows - first_row;
    const int columns = problem.columns - first_column;

    const int x = threadIdx.x % kSide;
    const int y = threadIdx.x / kSide;
    const int loaded_column = threadIdx.x % kTileColumns;
    const Point column = product.column(first_column + loaded_column);

    Sum<T> sums[kRowsPerThread][kColumnsPerThread] = {};
    for (int remaining = problem.inner; remaining > 0; remaining -= kStep) {
        if (threadIdx.x < kStep) inner[threadIdx.x] = product.inner(problem.inner - remaining + threadIdx.x);
        __syncthreads();
#pragma unroll 1
        for (int row = y; row < kTileRows; row += kSide) {
            left[x][row] = row < rows && x < remaining ? product.left(first_row + row, inner[x]) : 0;
        }
#pragma unroll 1
        for (int k = threadIdx.x / kTileColumns; k < kStep; k += kThreads / kTileColumns) {
            right[k][loaded_column] = loaded_column < columns && k < remaining ? product.right(inner[k], column) : 0;
        }
        __syncthreads();
#pragma unroll 4
        for (int k = 0; k < kStep; ++k) {
            for (int i = 0; i < kRowsPerThread; ++i) {
                for (int j = 0; j < kColumnsPerThread; ++j)
                    sums[i][j] += left[k][y + i * kSide] * right[k][x + j * kSide];
            }
        }
    }

#pragma unroll
    for (int j = 0; j < kColumnsPerThread; ++j) {
        if (x + j * kSide >= columns) break;
        const Point point = product.column(first_column + x + j * kSide);
#pragma unroll
        for (int i = 0; i < kRowsPerThread; ++i) {
            if (y + i * kSide < rows) product.store_result(first_row + y + i * kSide, point, sums[i][j]);
        }
    }
}

}  // namespace

#define KERNEL(pass, suffix, T, tile_rows)                                                              \
    extern "C" __global__ __launch_bounds__(kThreads) void convolution_##pass##_##suffix##_##tile_rows( \
        const __grid_constant__ ConvolutionArguments problem) {                                         \
        convolve<Pass::pass, T, tile_rows>(problem);                                                    \
    }
#define KERNELS_OF_PASS(pass, suffix, T) KERNEL(pass, suffix, T, 16) KERNEL(pass, suffix, T, 64)
#define KERNELS(suffix, T)              \
    KERNELS_OF_PASS(forward, suffix, T) \
    KERNELS_OF_PASS(data_gradient, suffix, T) KERNELS_OF_PASS(filter_gradient, suffix, T)

FOR_EACH_ELEMENT_TYPE(KERNELS)

}  // namespace zluda::libraries::dnn
