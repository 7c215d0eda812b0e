// C = A*B with 16x16 shared-memory tiles: LDS traffic and barriers. size = matrix side.
#include "compat.h"

constexpr int TILE = 16;

extern "C" __global__ void sgemm(int n, const float* A, const float* B, float* C) {
    __shared__ float As[TILE][TILE], Bs[TILE][TILE];
    int tx = threadIdx.x, ty = threadIdx.y;
    int row = blockIdx.y * TILE + ty, col = blockIdx.x * TILE + tx;
    float sum = 0;
#pragma unroll 1
    for (int t = 0; t < n; t += TILE) {
        As[ty][tx] = row < n && t + tx < n ? A[row * n + t + tx] : 0.f;
        Bs[ty][tx] = col < n && t + ty < n ? B[(t + ty) * n + col] : 0.f;
        __syncthreads();
#pragma unroll
        for (int k = 0; k < TILE; k++) sum += As[ty][k] * Bs[k][tx];
        __syncthreads();
    }
    if (row < n && col < n) C[row * n + col] = sum;
}

int main(int argc, char** argv) {
    Bench b("sgemm", argc, argv, 512, 4);
    int n = b.size;
    Buffer<float> A(n * n), B(n * n), C(n * n);
    A.upload_random(-1, 1), B.upload_random(-1, 1);
    dim3 grid(blocks_for(n, TILE), blocks_for(n, TILE));
    b.run([&] { sgemm<<<grid, dim3(TILE, TILE)>>>(n, A.dev, B.dev, C.dev); });
    C.download();
    double* want = new double[n];
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++) want[j] = 0;
        for (int k = 0; k < n; k++)
            for (int j = 0; j < n; j++) want[j] += double(A[i * n + k]) * B[k * n + j];
        for (int j = 0; j < n; j++) b.expect(i * n + j, C[i * n + j], want[j], 1e-6 * n);
    }
    delete[] want;
    return b.finish();
}
