// Code that knows a warp has 32 lanes: shuffles, votes, match, redux and partial masks.
#include "check.h"

constexpr unsigned ALL = 0xffffffffu;

template <class T>
__device__ T warp_sum(T v) {
    for (int d = 16; d; d /= 2) v += __shfl_down_sync(ALL, v, d);
    return v;
}
__global__ void block_sums(const double* in, int n, double* out) {
    __shared__ double partial[32];
    double v = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) v += in[i];
    v = warp_sum(v);
    if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = v;
    __syncthreads();
    if (threadIdx.x < 32) v = warp_sum(threadIdx.x < blockDim.x / warpSize ? partial[threadIdx.x] : 0);
    if (threadIdx.x == 0) out[blockIdx.x] = v;
}
__device__ int warp_scan(int v) {
    for (int d = 1; d < 32; d *= 2) {
        int up = __shfl_up_sync(ALL, v, d);
        if (threadIdx.x % 32 >= d) v += up;
    }
    return v;
}
__global__ void block_scan(int* data) {
    __shared__ int totals[32];
    int i = blockIdx.x * 1024 + threadIdx.x, warp = threadIdx.x / 32, v = warp_scan(data[i]);
    if (threadIdx.x % 32 == 31) totals[warp] = v;
    __syncthreads();
    if (warp == 0) totals[threadIdx.x] = warp_scan(totals[threadIdx.x]);
    __syncthreads();
    data[i] = v + (warp ? totals[warp - 1] : 0);
}

constexpr int RESULTS = 9;
__global__ void lane_tools(const unsigned* in, unsigned* out) {
    __shared__ unsigned mailbox[96];
    int i = blockIdx.x * 96 + threadIdx.x, lane = threadIdx.x % 32;
    unsigned v = in[i], odd = __ballot_sync(ALL, v & 1), *o = out + i * RESULTS;
    o[0] = odd;
    o[1] = __any_sync(ALL, v == 7) + 2 * __all_sync(ALL, v != 9);
    o[2] = __match_any_sync(ALL, v % 5);
    o[3] = __shfl_xor_sync(ALL, v, 5);
    o[4] = __shfl_sync(ALL, v, 3, 8);
    o[5] = __reduce_max_sync(ALL, v);
    // Both sides of a branch, each with its own mask.
    if (v & 1)
        o[6] = __reduce_add_sync(odd, v);
    else
        o[6] = __shfl_sync(~odd, v, __ffs(~odd) - 1);
    mailbox[threadIdx.x] = v;
    __syncwarp();
    o[7] = mailbox[threadIdx.x - lane + (lane + 1) % 32];
    o[8] = __syncthreads_count(v > 20);
}

int main() {
    auto reals = random_reals<double>(200001, 0, 1);
    Device<double> dreals(reals), partial(24), total(1);
    block_sums<<<24, 224>>>(dreals.p, reals.size(), partial.p);
    block_sums<<<1, 32>>>(partial.p, 24, total.p);
    near("sum", total.get(), std::vector<double>{std::accumulate(reals.begin(), reals.end(), 0.0)}, 1e-12);

    auto ints = random_ints<int>(8 * 1024, -100, 100);
    Device<int> dints(ints);
    block_scan<<<8, 1024>>>(dints.p);
    for (size_t i = 0; i < ints.size(); ++i)
        if (i % 1024) ints[i] += ints[i - 1];
    same("scan", dints.get(), ints);

    auto in = random_ints<unsigned>(5 * 96, 0, 50);
    Device<unsigned> din(in), dout(in.size() * RESULTS);
    lane_tools<<<5, 96>>>(din.p, dout.p);
    std::vector<unsigned> want(dout.n);
    for (size_t i = 0; i < in.size(); ++i) {
        unsigned *w = &in[i / 32 * 32], *b = &in[i / 96 * 96], *o = &want[i * RESULTS], lane = i % 32, odd_sum = 0;
        for (int l = 0; l < 32; ++l) {
            o[0] |= (w[l] & 1) << l;
            o[2] |= unsigned(w[l] % 5 == in[i] % 5) << l;
            odd_sum += w[l] & 1 ? w[l] : 0;
        }
        o[1] = (std::count(w, w + 32, 7u) > 0) + 2 * (std::count(w, w + 32, 9u) == 0);
        o[3] = w[lane ^ 5];
        o[4] = w[lane / 8 * 8 + 3];
        o[5] = *std::max_element(w, w + 32);
        o[6] = in[i] & 1 ? odd_sum : w[__builtin_ctz(~o[0])];
        o[7] = w[(lane + 1) % 32];
        o[8] = std::count_if(b, b + 96, [](unsigned v) { return v > 20; });
    }
    same("lane tools", dout.get(), want);
    return finish();
}
