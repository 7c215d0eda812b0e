// Thrust's algorithms, which run on CUB's kernels. size = elements.
#include <thrust/copy.h>
#include <thrust/execution_policy.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>

#include <algorithm>
#include <numeric>

#include "kernels/compat.h"

struct IsOdd {
    __host__ __device__ bool operator()(unsigned number) const { return number % 2 == 1; }
};

/// With an order of its own, a sort is a merge sort.
struct Descending {
    __host__ __device__ bool operator()(unsigned a, unsigned b) const { return a > b; }
};

int main(int argc, char** argv) {
    Bench bench("library_kernels", argc, argv, 1 << 17, 1);
    const int n = bench.size;
    Buffer<unsigned> in(n), out(n), want(n);
    for (int i = 0; i < n; ++i) in[i] = random_bits();
    in.upload();
    const auto compare = [&](int count) {
        out.download();
        for (int i = 0; i < count; ++i) bench.expect(i, out[i], want[i]);
    };

    bench.run([&] { thrust::inclusive_scan(thrust::device, in.dev, in.dev + n, out.dev); });
    std::partial_sum(in.host, in.host + n, want.host);
    compare(n);
    bench.expect(n, thrust::reduce(thrust::device, in.dev, in.dev + n), want[n - 1]);

    thrust::copy_if(thrust::device, in.dev, in.dev + n, out.dev, IsOdd());
    compare(std::copy_if(in.host, in.host + n, want.host, IsOdd()) - want.host);

    const auto sort_by = [&](auto order) {
        thrust::copy(thrust::device, in.dev, in.dev + n, out.dev);
        thrust::sort(thrust::device, out.dev, out.dev + n, order);
        std::partial_sort_copy(in.host, in.host + n, want.host, want.host + n, order);
        compare(n);
    };
    sort_by(thrust::less<unsigned>());
    sort_by(Descending());
    return bench.finish();
}
