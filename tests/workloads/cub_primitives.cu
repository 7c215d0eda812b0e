// CUB's block and device primitives. The device scan and sort use decoupled look-back: a block
// waits for earlier blocks, so they need blocks to start in order and started blocks to progress.
#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <cub/device/device_select.cuh>

#include "check.h"

__global__ void sort_then_scan(int* data) {
    using Load = cub::BlockLoad<int, 128, 4, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
    using Sort = cub::BlockRadixSort<int, 128, 4>;
    using Scan = cub::BlockScan<int, 128>;
    using Store = cub::BlockStore<int, 128, 4, cub::BLOCK_STORE_VECTORIZE>;
    __shared__ union {
        Load::TempStorage load;
        Sort::TempStorage sort;
        Scan::TempStorage scan;
        Store::TempStorage store;
    } temp;
    int items[4];
    Load(temp.load).Load(data + blockIdx.x * 512, items);
    __syncthreads();
    Sort(temp.sort).Sort(items);
    __syncthreads();
    Scan(temp.scan).InclusiveSum(items, items);
    __syncthreads();
    Store(temp.store).Store(data + blockIdx.x * 512, items);
}

// CUB's two-call convention: ask for the scratch size, then run.
template <class Call>
void with_scratch(Call call) {
    size_t bytes = 0;
    CUDA(call(nullptr, bytes));
    Device<char> scratch(bytes);
    CUDA(call(scratch.p, bytes));
    SYNC();
}

int main() {
    auto tiles = random_ints<int>(6 * 512, -1000, 1000);
    Device<int> dtiles(tiles);
    sort_then_scan<<<6, 128>>>(dtiles.p);
    for (auto t = tiles.begin(); t != tiles.end(); t += 512) std::sort(t, t + 512), std::partial_sum(t, t + 512, t);
    same("block sort and scan", dtiles.get(), tiles);

    const int n = 120001;
    auto in = random_ints<int>(n, 0, 64);
    Device<int> din(in), out(n), count(1), bins(16);
    std::vector<int> want(n);
    with_scratch([&](void* t, size_t& b) { return cub::DeviceScan::ExclusiveSum(t, b, din.p, out.p, n); });
    std::exclusive_scan(in.begin(), in.end(), want.begin(), 0);
    same("DeviceScan", out.get(), want);

    with_scratch([&](void* t, size_t& b) { return cub::DeviceSelect::Unique(t, b, din.p, out.p, count.p, n); });
    want.erase(std::unique_copy(in.begin(), in.end(), want.begin()), want.end());
    auto got = out.get();
    got.resize(std::clamp(count.get()[0], 0, n));
    same("DeviceSelect", got, want);

    with_scratch(
        [&](void* t, size_t& b) { return cub::DeviceHistogram::HistogramEven(t, b, din.p, bins.p, 17, 0, 64, n); });
    want.assign(16, 0);
    for (int v : in) ++want[v / 4];
    same("DeviceHistogram", bins.get(), want);

    std::vector<int> edges{0, 1, 1, 700, 40000, n};
    Device<int> dedges(edges), sums(5);
    with_scratch([&](void* t, size_t& b) {
        return cub::DeviceSegmentedReduce::Sum(t, b, din.p, sums.p, 5, dedges.p, dedges.p + 1);
    });
    want.clear();
    for (int s = 0; s < 5; ++s) want.push_back(std::accumulate(in.begin() + edges[s], in.begin() + edges[s + 1], 0));
    same("DeviceSegmentedReduce", sums.get(), want);

    auto reals = random_reals<float>(n, -1e3, 1e3);
    Device<float> dreals(reals), sorted(n);
    with_scratch(
        [&](void* t, size_t& b) { return cub::DeviceRadixSort::SortKeysDescending(t, b, dreals.p, sorted.p, n); });
    std::sort(reals.rbegin(), reals.rend());
    same("DeviceRadixSort", sorted.get(), reals);
    return finish();
}
