// One CUB radix sort. What counts is the time to compile the kernels that it launches. size = keys.
#include <algorithm>
#include <cub/device/device_radix_sort.cuh>

#include "kernels/compat.h"

int main(int argc, char** argv) {
    Bench bench("radix_sort", argc, argv, 1 << 16, 1);
    const int n = bench.size;
    Buffer<unsigned> keys(n), sorted(n);
    for (int i = 0; i < n; ++i) keys[i] = random_bits();
    keys.upload();
    size_t bytes = 0;
    CHECK(cub::DeviceRadixSort::SortKeys(nullptr, bytes, keys.dev, sorted.dev, n));
    Buffer<char> room(bytes);
    bench.run([&] { CHECK(cub::DeviceRadixSort::SortKeys(room.dev, bytes, keys.dev, sorted.dev, n)); });
    sorted.download();
    std::sort(keys.host, keys.host + n);
    for (int i = 0; i < n; ++i) bench.expect(i, sorted[i], keys[i]);
    return bench.finish();
}
