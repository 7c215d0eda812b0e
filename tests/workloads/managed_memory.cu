// Memory that both sides touch: managed allocations and variables, mapped and registered host memory.
#include "check.h"

struct Row {
    int* values;
    int length;
    long long sum;
};
__managed__ int factor = 3;
__managed__ int visited;

__global__ void scale_rows(Row* rows) {
    Row& row = rows[threadIdx.x];
    for (int i = 0; i < row.length; ++i) row.sum += row.values[i] *= factor;
    atomicAdd(&visited, row.length);
}
__global__ void offset(int* to, const int* from) { to[threadIdx.x] = from[threadIdx.x] + threadIdx.x; }

cudaMemoryType type_of(const void* p) {
    cudaPointerAttributes attributes;
    CUDA(cudaPointerGetAttributes(&attributes, p));
    return attributes.type;
}

int main() {
    const int n = 40;
    Row* rows;
    int* pool;
    CUDA(cudaMallocManaged(&rows, n * sizeof(Row)));
    CUDA(cudaMallocManaged(&pool, n * n * sizeof(int)));
    std::fill(pool, pool + n * n, 1);
    for (int r = 0; r < n; ++r) rows[r] = {pool + r * n, r, 0};  // pointers stored by the host, followed by the device
    int concurrent;
    CUDA(cudaDeviceGetAttribute(&concurrent, cudaDevAttrConcurrentManagedAccess, 0));
    if (concurrent) {
        cudaMemLocation device{cudaMemLocationTypeDevice, 0};
        CUDA(cudaMemAdvise(pool, n * n * sizeof(int), cudaMemAdviseSetPreferredLocation, device));
        CUDA(cudaMemPrefetchAsync(pool, n * n * sizeof(int), device, 0));
    }
    EXPECT(factor == 3);
    scale_rows<<<1, n>>>(rows);
    SYNC();
    factor = 5;
    scale_rows<<<1, n>>>(rows);
    SYNC();
    for (int r = 0; r < n; ++r) EXPECT(rows[r].sum == 18 * r && std::count(pool + r * n, pool + r * n + n, 15) == r);
    EXPECT(visited == n * (n - 1));

    int *mapped, *mapped_on_device, *registered = (int*)aligned_alloc(4096, 4096), *registered_on_device;
    CUDA(cudaHostAlloc(&mapped, 1024, cudaHostAllocMapped));
    CUDA(cudaHostGetDevicePointer(&mapped_on_device, mapped, 0));
    EXPECT(type_of(registered) == cudaMemoryTypeUnregistered);
    CUDA(cudaHostRegister(registered, 4096, cudaHostRegisterMapped));
    CUDA(cudaHostGetDevicePointer(&registered_on_device, registered, 0));
    std::iota(mapped, mapped + 256, 100);
    offset<<<1, 256>>>(registered_on_device, mapped_on_device);
    SYNC();
    for (int i = 0; i < 256; ++i) EXPECT(registered[i] == 100 + 2 * i);

    Device<int> plain(16);
    EXPECT(type_of(plain.p + 5) == cudaMemoryTypeDevice && type_of(pool + 5) == cudaMemoryTypeManaged);
    EXPECT(type_of(mapped + 5) == cudaMemoryTypeHost && type_of(registered + 5) == cudaMemoryTypeHost);
    CUDA(cudaHostUnregister(registered));
    CUDA(cudaFreeHost(mapped));
    CUDA(cudaFree(pool));
    CUDA(cudaFree(rows));
    free(registered);
    return finish();
}
