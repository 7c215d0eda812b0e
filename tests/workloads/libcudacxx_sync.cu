// libcu++: scoped atomics, cuda::barrier (mbarrier), memcpy_async and cuda::pipeline (cp.async).
#include <cooperative_groups.h>

#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/pipeline>

#include "check.h"

#pragma nv_diag_suppress static_var_with_dynamic_init
namespace cg = cooperative_groups;
using Barrier = cuda::barrier<cuda::thread_scope_block>;
template <class T>
using DeviceAtomic = cuda::atomic_ref<T, cuda::thread_scope_device>;

struct Totals {
    unsigned long long sum;
    int high;
    float halves;
    unsigned char bytes[4];
};

__global__ void totals(const int* in, Totals* t) {
    int v = in[blockIdx.x * blockDim.x + threadIdx.x];
    DeviceAtomic<unsigned long long>(t->sum).fetch_add(v, cuda::memory_order_relaxed);
    DeviceAtomic<int>(t->high).fetch_max(v, cuda::memory_order_acq_rel);
    cuda::atomic_ref<float, cuda::thread_scope_system>(t->halves).fetch_add(0.5f);
    if (threadIdx.x < 8) DeviceAtomic<unsigned char>(t->bytes[threadIdx.x % 4]).fetch_add(1);
}

// One warp publishes with a release store and another waits with acquire loads (for a bounded time).
__global__ void hand_over(int* payload, int* flags, int* out) {
    int lane = threadIdx.x % 32;
    DeviceAtomic<int> flag(flags[lane]);
    if (threadIdx.x >= 32) {
        payload[lane] = lane * lane + 1;
        flag.store(1, cuda::memory_order_release);
    } else {
        for (int tries = 0; tries < 1000000 && !flag.load(cuda::memory_order_acquire); ++tries) __nanosleep(20);
        out[lane] = payload[lane];
    }
}

__global__ void reverse_tiles(const int* in, int* out, int count) {
    __shared__ alignas(16) int tile[256];
    __shared__ Barrier barrier;
    auto block = cg::this_thread_block();
    if (threadIdx.x == 0) init(&barrier, block.size());
    block.sync();
    for (int t = blockIdx.x; t < count; t += gridDim.x) {
        cuda::memcpy_async(block, tile, in + t * 256, cuda::aligned_size_t<16>(sizeof tile), barrier);
        barrier.arrive_and_wait();
        int v = tile[255 - threadIdx.x];
        auto token = barrier.arrive();
        out[t * 256 + threadIdx.x] = v;
        barrier.wait(std::move(token));
    }
}

__global__ void column_sums(const int* in, int* out, int rows) {
    __shared__ int stage[2][256];
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
    auto block = cg::this_thread_block();
    auto pipe = cuda::make_pipeline(block, &state);
    int sum = 0;
    for (int row = 0, fetched = 0; row < rows; ++row) {
        for (; fetched < rows && fetched < row + 2; ++fetched) {
            pipe.producer_acquire();
            cuda::memcpy_async(block, stage[fetched % 2], in + fetched * 256, sizeof stage[0], pipe);
            pipe.producer_commit();
        }
        pipe.consumer_wait();
        sum += stage[row % 2][threadIdx.x ^ 77];
        pipe.consumer_release();
    }
    out[threadIdx.x ^ 77] = sum;
}

int main() {
    const int rows = 24;
    auto in = random_ints<int>(rows * 256, 0, 1 << 20);
    Device<int> din(in), out(in.size()), sums(256), payload(32), flags(32), received(32);
    Device<Totals> dt(1);
    totals<<<rows, 256>>>(din.p, dt.p);
    Totals t = dt.get()[0];
    EXPECT(t.sum == std::accumulate(in.begin(), in.end(), 0ull) && t.high == *std::max_element(in.begin(), in.end()));
    EXPECT(t.halves == rows * 128 && std::count(t.bytes, t.bytes + 4, rows * 2) == 4);

    hand_over<<<1, 64>>>(payload.p, flags.p, received.p);
    std::vector<int> want(32);
    for (int i = 0; i < 32; ++i) want[i] = i * i + 1;
    same("release and acquire", received.get(), want);

    column_sums<<<1, 256>>>(din.p, sums.p, rows);
    want.assign(256, 0);
    for (size_t i = 0; i < in.size(); ++i) want[i % 256] += in[i];
    same("pipeline", sums.get(), want);

    reverse_tiles<<<5, 256>>>(din.p, out.p, rows);
    for (auto r = in.begin(); r != in.end(); r += 256) std::reverse(r, r + 256);
    same("barrier and memcpy_async", out.get(), in);
    return finish();
}
