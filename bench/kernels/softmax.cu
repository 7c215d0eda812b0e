// Row softmax, one warp per row: butterfly shuffles and exp. size = rows of 1024.
#include "compat.h"

extern "C" __global__ void softmax(int rows, int cols, const float* in, float* out) {
    int row = blockIdx.x * blockDim.y + threadIdx.y;
    if (row >= rows) return;
    in += (size_t)row * cols, out += (size_t)row * cols;
    float top = -INFINITY, sum = 0;
#pragma unroll 1
    for (int c = threadIdx.x; c < cols; c += 32) top = fmaxf(top, in[c]);
#pragma unroll
    for (int m = 16; m > 0; m >>= 1) top = fmaxf(top, __shfl_xor_sync(0xffffffffu, top, m));
#pragma unroll 1
    for (int c = threadIdx.x; c < cols; c += 32) sum += out[c] = expf(in[c] - top);
#pragma unroll
    for (int m = 16; m > 0; m >>= 1) sum += __shfl_xor_sync(0xffffffffu, sum, m);
    float scale = 1.f / sum;
#pragma unroll 1
    for (int c = threadIdx.x; c < cols; c += 32) out[c] *= scale;
}

int main(int argc, char** argv) {
    Bench b("softmax", argc, argv, 1024, 32);
    int rows = b.size, cols = 1024;
    Buffer<float> in(rows * cols), out(rows * cols);
    in.upload_random(-8, 8);
    b.run([&] { softmax<<<blocks_for(rows, 4), dim3(32, 4)>>>(rows, cols, in.dev, out.dev); });
    out.download();
    for (int base = 0; base < rows * cols; base += cols) {
        double sum = 0;
        for (int i = base; i < base + cols; i++) sum += exp(double(in[i]));
        for (int i = base; i < base + cols; i++) {
            double want = exp(double(in[i])) / sum;
            b.expect(i, out[i], want, 1e-5 * want);
        }
    }
    return b.finish();
}
