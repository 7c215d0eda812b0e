// Cooperative groups: tiles, coalesced and labelled groups, and a grid-wide barrier. The grid is
// sized from the occupancy query, so that query has to tell the truth about what runs at once.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include "check.h"

namespace cg = cooperative_groups;

__global__ void tiles(const int* in, int* out) {
    auto block = cg::this_thread_block();
    int i = cg::this_grid().thread_rank(), v = in[i];
    auto warp = cg::tiled_partition<32>(block);
    out[i * 4 + 0] = cg::reduce(cg::tiled_partition<8>(block), v, cg::greater<int>());
    out[i * 4 + 1] = cg::inclusive_scan(warp, v);
    out[i * 4 + 2] = cg::reduce(cg::labeled_partition(warp, v % 3), v, cg::plus<int>());
    out[i * 4 + 3] = cg::reduce(cg::tiled_partition<64>(block), v, cg::plus<int>());
}
__global__ void keep_large(const int* in, int* out, int* count) {
    int v = in[cg::this_grid().thread_rank()];
    if (v < 70) return;
    auto active = cg::coalesced_threads();
    int base = 0;
    if (active.thread_rank() == 0) base = atomicAdd(count, active.size());
    out[active.shfl(base, 0) + active.thread_rank()] = v;
}
__global__ void mix(unsigned* a, unsigned* b, int n, int steps) {
    auto grid = cg::this_grid();
    for (int s = 0; s < steps; ++s) {
        for (int i = grid.thread_rank(); i < n; i += grid.size()) b[i] = a[i] * 3 + a[(i + n / 2 + 17) % n];
        grid.sync();
        unsigned* t = a;
        a = b, b = t;
    }
}

int main() {
    auto in = random_ints<int>(1024, 0, 100);
    Device<int> din(in), out(4096), kept(1024), count(1);
    tiles<<<8, 128>>>(din.p, out.p);
    std::vector<int> want(4096);
    for (int i = 0; i < 1024; ++i) {
        int *v = in.data(), *warp = v + i / 32 * 32;
        want[i * 4 + 0] = *std::max_element(v + i / 8 * 8, v + i / 8 * 8 + 8);
        want[i * 4 + 1] = std::accumulate(warp, v + i + 1, 0);
        for (int l = 0; l < 32; ++l) want[i * 4 + 2] += warp[l] % 3 == v[i] % 3 ? warp[l] : 0;
        want[i * 4 + 3] = std::accumulate(v + i / 64 * 64, v + i / 64 * 64 + 64, 0);
    }
    same("tiles", out.get(), want);

    keep_large<<<8, 128>>>(din.p, kept.p, count.p);
    auto got = kept.get();
    got.resize(std::clamp(count.get()[0], 0, 1024));
    in.erase(std::remove_if(in.begin(), in.end(), [](int v) { return v < 70; }), in.end());
    std::sort(got.begin(), got.end()), std::sort(in.begin(), in.end());
    same("coalesced append", got, in);

    int supported, processors, per_processor, n = 30000, steps = 10;
    CUDA(cudaDeviceGetAttribute(&supported, cudaDevAttrCooperativeLaunch, 0));
    CUDA(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));
    CUDA(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&per_processor, mix, 128, 0));
    EXPECT(supported && processors * per_processor >= 2);
    auto a = random_ints<unsigned>(n, 0, 1 << 30), b = a;
    Device<unsigned> da(a), db(n);
    void* args[] = {&da.p, &db.p, &n, &steps};
    CUDA(cudaLaunchCooperativeKernel((void*)mix, processors * per_processor, 128, args));
    for (int s = 0; s < steps; ++s, a.swap(b))
        for (int i = 0; i < n; ++i) b[i] = a[i] * 3 + a[(i + n / 2 + 17) % n];
    same("grid sync", da.get(), a);

    steps = 0;
    EXPECT(cudaLaunchCooperativeKernel((void*)mix, processors * per_processor + 1, 128, args) ==
           cudaErrorCooperativeLaunchTooLarge);
    return finish();
}
