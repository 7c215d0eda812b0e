// Quantised matrix-vector product, one warp per row: int8 dot products with a scale per 32 weights.
// size = rows of 4096 weights.
#include "compat.h"

extern "C" __global__ void dp4a(int rows, int words, const int* weights, const float* scales, const int* x, float* y) {
    int row = blockIdx.x * blockDim.y + threadIdx.y, groups = words / 8;
    if (row >= rows) return;
    weights += (size_t)row * words, scales += (size_t)row * groups;
    float sum = 0;
#pragma unroll 1
    for (int g = threadIdx.x; g < groups; g += 32) {
        int dot = 0;
#pragma unroll
        for (int k = 0; k < 8; k++) dot = __dp4a(weights[g * 8 + k], x[g * 8 + k], dot);
        sum += scales[g] * dot;
    }
#pragma unroll
    for (int d = 16; d > 0; d >>= 1) sum += __shfl_down_sync(0xffffffffu, sum, d);
    if (threadIdx.x == 0) y[row] = sum;
}

int main(int argc, char** argv) {
    Bench b("dp4a", argc, argv, 4096, 32);
    int rows = b.size, words = 1024;
    Buffer<int> weights(rows * words), x(words);
    Buffer<float> scales(rows * words / 8), y(rows);
    for (int i = 0; i < rows * words; i++) weights[i] = random_bits();
    for (int i = 0; i < words; i++) x[i] = random_bits();
    for (int i = 0; i < rows * words / 8; i++) scales[i] = float(1 + random_bits() % 2);  // sums stay exact
    weights.upload(), x.upload(), scales.upload();
    b.run([&] { dp4a<<<blocks_for(rows, 4), dim3(32, 4)>>>(rows, words, weights.dev, scales.dev, x.dev, y.dev); });
    y.download();
    for (int r = 0; r < rows; r++) {
        double want = 0;
        for (int k = 0; k < words; k++)
            for (int shift = 0; shift < 32; shift += 8)
                want += double(scales[(r * words + k) / 8]) * int8_t(weights[r * words + k] >> shift) *
                        int8_t(x[k] >> shift);
        b.expect(r, y[r], want);
    }
    return b.finish();
}
