// Transpose through a padded 32x32 shared tile: strided LDS reads. size = matrix side.
#include "compat.h"

constexpr int TILE = 32, ROWS = 8;

extern "C" __global__ void transpose(int n, const float* in, float* out) {
    __shared__ float tile[TILE][TILE + 1];
    int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
#pragma unroll
    for (int j = 0; j < TILE; j += ROWS)
        if (x < n && y + j < n) tile[threadIdx.y + j][threadIdx.x] = in[(y + j) * n + x];
    __syncthreads();
    x = blockIdx.y * TILE + threadIdx.x, y = blockIdx.x * TILE + threadIdx.y;
#pragma unroll
    for (int j = 0; j < TILE; j += ROWS)
        if (x < n && y + j < n) out[(y + j) * n + x] = tile[threadIdx.x][threadIdx.y + j];
}

int main(int argc, char** argv) {
    Bench b("transpose", argc, argv, 1024, 48);
    int n = b.size;
    Buffer<float> in(n * n), out(n * n);
    in.upload_random(0, 1);
    dim3 grid(blocks_for(n, TILE), blocks_for(n, TILE));
    b.run([&] { transpose<<<grid, dim3(TILE, ROWS)>>>(n, in.dev, out.dev); });
    out.download();
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++) b.expect(y * n + x, out[y * n + x], in[x * n + y]);
    return b.finish();
}
