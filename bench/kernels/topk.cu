// The 16 largest values of each column by insertion: a private array indexed at run time. size = columns of 128.
#include "compat.h"

constexpr int K = 16;

static __host__ __device__ void largest(int rows, int stride, const int* in, int* out) {
    int best[K] = {};
#pragma unroll 1
    for (int r = 0; r < rows; r++) {
        int v = in[r * stride], k = K - 1;
        if (v <= best[k]) continue;
#pragma unroll 1
        for (; k > 0 && best[k - 1] < v; k--) best[k] = best[k - 1];
        best[k] = v;
    }
#pragma unroll
    for (int k = 0; k < K; k++) out[k * stride] = best[k];
}

extern "C" __global__ void topk(int rows, int cols, const int* in, int* out) {
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    if (col < cols) largest(rows, cols, in + col, out + col);
}

int main(int argc, char** argv) {
    Bench b("topk", argc, argv, 4096, 8);
    int cols = b.size, rows = 128;
    Buffer<int> in(rows * cols), out(K * cols), want(K * cols);
    for (int i = 0; i < rows * cols; i++) in[i] = random_bits() >> 1;
    in.upload();
    b.run([&] { topk<<<blocks_for(cols, 128), 128>>>(rows, cols, in.dev, out.dev); });
    out.download();
    for (int col = 0; col < cols; col++) largest(rows, cols, &in[col], &want[col]);
    for (int i = 0; i < K * cols; i++) b.expect(i, out[i], want[i]);
    return b.finish();
}
