// nvcc: --extended-lambda
// Thrust as applications use it: radix and merge sorts, scans, reductions, compaction and searches.
#include <thrust/binary_search.h>
#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/iterator/constant_iterator.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>
#include <thrust/transform_reduce.h>

#include <map>

#include "check.h"

template <class T>
std::vector<T> to_host(const thrust::device_vector<T>& d) {
    std::vector<T> v(d.size());
    thrust::copy(d.begin(), d.end(), v.begin());
    return v;
}
struct ByMagnitude {
    __host__ __device__ bool operator()(double a, double b) const { return fabs(a) < fabs(b); }
};

int main() {
    const int n = 50021;
    auto keys = random_ints<int>(n, -500, 500);
    thrust::device_vector<int> d(keys.begin(), keys.end()), scanned(n), kept(n), order(n);

    EXPECT(thrust::reduce(d.begin(), d.end()) == std::accumulate(keys.begin(), keys.end(), 0));
    auto square = [] __host__ __device__(int v) { return (long long)v * v; };
    EXPECT(thrust::transform_reduce(d.begin(), d.end(), square, 0ll, cuda::std::plus<long long>()) ==
           std::inner_product(keys.begin(), keys.end(), keys.begin(), 0ll));

    std::vector<int> want(n);
    thrust::inclusive_scan(d.begin(), d.end(), scanned.begin());
    std::partial_sum(keys.begin(), keys.end(), want.begin());
    same("inclusive_scan", to_host(scanned), want);

    auto wanted = [] __host__ __device__(int v) { return v % 3 == 0; };
    kept.erase(thrust::copy_if(d.begin(), d.end(), kept.begin(), wanted), kept.end());
    want.erase(std::copy_if(keys.begin(), keys.end(), want.begin(), wanted), want.end());
    same("copy_if", to_host(kept), want);

    thrust::sequence(order.begin(), order.end());
    thrust::stable_sort_by_key(d.begin(), d.end(), order.begin());
    want.resize(n);
    std::iota(want.begin(), want.end(), 0);
    std::stable_sort(want.begin(), want.end(), [&](int a, int b) { return keys[a] < keys[b]; });
    same("stable_sort_by_key", to_host(order), want);

    std::map<int, int> tally;
    for (int k : keys) ++tally[k];
    std::vector<int> want_counts, want_starts;
    int start = 0;
    for (auto [key, count] : tally) want_counts.push_back(count), want_starts.push_back(start), start += count;
    thrust::device_vector<int> unique(tally.size()), counts(tally.size()), starts(tally.size());
    thrust::reduce_by_key(d.begin(), d.end(), thrust::make_constant_iterator(1), unique.begin(), counts.begin());
    same("reduce_by_key", to_host(counts), want_counts);
    thrust::lower_bound(d.begin(), d.end(), unique.begin(), unique.end(), starts.begin());
    same("lower_bound", to_host(starts), want_starts);

    auto reals = random_reals<double>(20000, -1, 1);
    thrust::device_vector<double> dreals(reals.begin(), reals.end());
    thrust::stable_sort(dreals.begin(), dreals.end(), ByMagnitude());
    std::stable_sort(reals.begin(), reals.end(), ByMagnitude());
    same("merge sort", to_host(dreals), reals);
    return finish();
}
