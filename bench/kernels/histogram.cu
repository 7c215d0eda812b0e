// 256-bin byte histogram: shared-memory atomics, then global ones. size = bytes.
#include "compat.h"

extern "C" __global__ void histogram(int n, const unsigned char* data, unsigned* bins) {
    __shared__ unsigned local[256];
    local[threadIdx.x] = 0;
    __syncthreads();
#pragma unroll 1
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x)
        atomicAdd(&local[data[i]], 1u);
    __syncthreads();
    atomicAdd(&bins[threadIdx.x], local[threadIdx.x]);
}

int main(int argc, char** argv) {
    Bench b("histogram", argc, argv, 1 << 22, 24);
    int n = b.size;
    Buffer<unsigned char> data(n);
    Buffer<unsigned> bins(256);
    unsigned want[256] = {};
    for (int i = 0; i < n; i++) want[data[i] = (random_bits() % 256 + random_bits() % 256) / 2]++;
    data.upload(), bins.upload();
    b.run([&] { histogram<<<blocks_for(n, 256 * 64), 256>>>(n, data.dev, bins.dev); });
    bins.download();
    for (int k = 0; k < 256; k++) b.expect(k, bins[k], want[k] * unsigned(b.launches()));
    return b.finish();
}
