// Shared and global atomics of every common kind, and the "last block finishes" fence pattern.
#include "check.h"

__global__ void histogram(const uchar4* pixels, int n, unsigned* bins) {
    __shared__ unsigned local[256];
    for (int i = threadIdx.x; i < 256; i += blockDim.x) local[i] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        uchar4 p = pixels[i];
        atomicAdd(&local[p.x], 1), atomicAdd(&local[p.y], 1), atomicAdd(&local[p.z], 1), atomicAdd(&local[p.w], 1);
    }
    __syncthreads();
    for (int i = threadIdx.x; i < 256; i += blockDim.x) atomicAdd(&bins[i], local[i]);
}

struct Stats {
    int low, high;
    unsigned ors, ands, xors, up, down, token;
    unsigned long long squares, tokens;
    long long wide_low;
    float sum, biggest;
    double exact_sum;
    unsigned short narrow[2];
};
__global__ void statistics(const int* in, Stats* s) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, v = in[i];
    atomicMin(&s->low, v), atomicMax(&s->high, v);
    atomicOr(&s->ors, v & 0x5555), atomicAnd(&s->ands, v | 0xf0f0), atomicXor(&s->xors, v);
    atomicInc(&s->up, 99), atomicDec(&s->down, 99);
    atomicAdd(&s->tokens, (unsigned long long)atomicExch(&s->token, i + 1));
    atomicAdd(&s->squares, (unsigned long long)(v * v) << 8);
    atomicMin(&s->wide_low, v * (1ll << 33));
    atomicAdd(&s->sum, float(v % 16)), atomicAdd_system(&s->exact_sum, v * 0.25);
    int seen = __float_as_int(0), expected;  // a float maximum, made from compare-and-swap
    do {
        expected = seen;
        seen = atomicCAS((int*)&s->biggest, expected, __float_as_int(fmaxf(__int_as_float(expected), v)));
    } while (seen != expected);
    if (i < 100) {
        unsigned short old = 0, assumed;
        do old = atomicCAS(&s->narrow[i & 1], assumed = old, (unsigned short)(old + i));
        while (old != assumed);
    }
}

__device__ unsigned blocks_done;
__global__ void single_pass_sum(const int* in, volatile int* partial, int* total) {
    __shared__ int sum;
    if (threadIdx.x == 0) sum = 0;
    __syncthreads();
    atomicAdd_block(&sum, in[blockIdx.x * blockDim.x + threadIdx.x]);
    __syncthreads();
    if (threadIdx.x) return;
    partial[blockIdx.x] = sum;
    __threadfence();
    if (atomicInc(&blocks_done, gridDim.x - 1) != gridDim.x - 1) return;
    __threadfence();
    for (int b = 0; b < gridDim.x; ++b) *total += partial[b];
}

int main() {
    auto bytes = random_ints<unsigned char>(1 << 19, 0, 256);
    for (size_t i = 0; i < bytes.size(); i += 3) bytes[i] = 42;  // one heavily contended bin
    Device<unsigned char> dbytes(bytes);
    Device<unsigned> bins(256);
    histogram<<<32, 192>>>((uchar4*)dbytes.p, bytes.size() / 4, bins.p);
    std::vector<unsigned> want(256);
    for (auto b : bytes) ++want[b];
    same("histogram", bins.get(), want);

    const int n = 4096;
    auto in = random_ints<int>(n, -30000, 30000);
    Stats w{};
    w.ands = ~0u;
    Device<int> din(in);
    Device<Stats> ds(std::vector<Stats>{w});
    statistics<<<n / 128, 128>>>(din.p, ds.p);
    for (int v : in) {
        w.low = std::min(w.low, v), w.high = std::max(w.high, v);
        w.ors |= v & 0x5555, w.ands &= v | 0xf0f0, w.xors ^= v;
        w.squares += (unsigned long long)(v * v) << 8, w.sum += v % 16, w.exact_sum += v * 0.25;
    }
    Stats g = ds.get()[0];
    EXPECT(g.low == w.low && g.high == w.high && g.biggest == w.high && g.wide_low == w.low * (1ll << 33));
    EXPECT(g.ors == w.ors && g.ands == w.ands && g.xors == w.xors);
    EXPECT(g.up == n % 100 && g.down == 100 - n % 100);
    EXPECT(g.tokens + g.token == n * (n + 1ull) / 2);
    EXPECT(g.squares == w.squares && g.sum == w.sum && g.exact_sum == w.exact_sum);
    EXPECT(g.narrow[0] == 2450 && g.narrow[1] == 2500);

    Device<int> partial(64), total(1);
    single_pass_sum<<<64, 64>>>(din.p, partial.p, total.p);
    same("single pass", total.get(), {std::accumulate(in.begin(), in.end(), 0)});
    return finish();
}
