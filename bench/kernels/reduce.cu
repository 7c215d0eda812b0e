// Sum by grid-stride loop, warp shuffles and one shared-memory step. size = elements.
#include "compat.h"

static __device__ float warp_sum(float v) {
#pragma unroll
    for (int d = 16; d > 0; d >>= 1) v += __shfl_down_sync(0xffffffffu, v, d);
    return v;
}

extern "C" __global__ void reduce(int n, const float* in, float* block_sums) {
    __shared__ float partial[32];
    float v = 0;
#pragma unroll 1
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) v += in[i];
    unsigned lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    v = warp_sum(v);
    if (lane == 0) partial[warp] = v;
    __syncthreads();
    if (warp == 0) {
        v = warp_sum(lane < blockDim.x / 32 ? partial[lane] : 0.f);
        if (lane == 0) block_sums[blockIdx.x] = v;
    }
}

int main(int argc, char** argv) {
    Bench b("reduce", argc, argv, 1 << 20, 64);
    int n = b.size, blocks = blocks_for(n, 256 * 4);
    Buffer<float> in(n), sums(blocks);
    for (int i = 0; i < n; i++) in[i] = float(random_bits() % 1024);  // exact in any order
    in.upload();
    b.run([&] { reduce<<<blocks, 256>>>(n, in.dev, sums.dev); });
    sums.download();
    for (int k = 0; k < blocks; k++) {
        double want = 0;
        for (int base = k * 256; base < n; base += blocks * 256)
            for (int i = base; i < base + 256 && i < n; i++) want += in[i];
        b.expect(k, sums[k], want);
    }
    return b.finish();
}
