// The first hour of CUDA: device queries, copies, launches, argument passing and error codes.
#include "check.h"

struct Params {
    char tag;
    double scale;
    short offsets[3];
    float4 bias;
    long long big;
};

__global__ void saxpy(int n, float a, const float* __restrict__ x, float* y) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) y[i] += a * x[i];
}
__global__ void coordinates(int* out) {
    int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    out[block * blockDim.x * blockDim.y * blockDim.z + thread] = block * 1000 + thread;
}
__global__ void by_value(bool negate, Params p, unsigned char k, double* out) {
    double v = p.tag + p.scale * p.offsets[threadIdx.x % 3] + p.bias.w + p.big % 1000 + k;
    out[threadIdx.x] = negate ? -v : v;
}
__global__ void reverse(int* data) {
    extern __shared__ int staged[];
    staged[threadIdx.x] = data[threadIdx.x];
    __syncthreads();
    data[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x];
}
__global__ void add_row(unsigned char* image, size_t pitch) { image[blockIdx.x * pitch + threadIdx.x] += blockIdx.x; }

int main() {
    int count = 0;
    CUDA(cudaGetDeviceCount(&count));
    EXPECT(count >= 1);
    cudaDeviceProp prop;
    CUDA(cudaGetDeviceProperties(&prop, 0));
    EXPECT(prop.warpSize == 32 && prop.maxThreadsPerBlock == 1024 && prop.major * 10 + prop.minor >= 86);
    EXPECT(prop.sharedMemPerBlock >= 48 * 1024 && prop.multiProcessorCount > 0 && prop.unifiedAddressing);
    size_t free_bytes, total_bytes;
    CUDA(cudaMemGetInfo(&free_bytes, &total_bytes));
    EXPECT(0 < free_bytes && free_bytes <= total_bytes);

    const int n = 100003;
    auto x = random_reals<float>(n, -1, 1), y = random_reals<float>(n, -1, 1);
    Device<float> dx(x), dy(y);
    EXPECT(uintptr_t(dx.p) % 256 == 0 && uintptr_t(dy.p) % 256 == 0);
    int min_grid, block;
    CUDA(cudaOccupancyMaxPotentialBlockSize(&min_grid, &block, saxpy));
    EXPECT(min_grid > 0 && block % 32 == 0);
    saxpy<<<7, block>>>(n, 2.5f, dx.p, dy.p);
    for (int i = 0; i < n; ++i) y[i] += 2.5f * x[i];
    near("saxpy", dy.get(), y, 1e-6);

    Device<int> ids(24 * 105);
    coordinates<<<dim3(2, 3, 4), dim3(5, 7, 3)>>>(ids.p);
    std::vector<int> want_ids(ids.n);
    for (int i = 0; i < 24 * 105; ++i) want_ids[i] = i / 105 * 1000 + i % 105;
    same("coordinates", ids.get(), want_ids);

    Device<double> values(3);
    by_value<<<1, 3>>>(true, Params{'A', 0.5, {-2, 4, 6}, {0, 0, 0, 8}, 5000000000123}, 200, values.p);
    same("by_value", values.get(), {-395, -398, -399});

    auto list = random_ints<int>(1024, 0, 1 << 30);
    Device<int> dlist(list);
    reverse<<<1, 1024, 4096>>>(dlist.p);
    std::reverse(list.begin(), list.end());
    same("reverse", dlist.get(), list);

    unsigned char* pitched;
    size_t pitch;
    auto image = random_ints<unsigned char>(77 * 9, 0, 256), result = image;
    CUDA(cudaMallocPitch(&pitched, &pitch, 77, 9));
    CUDA(cudaMemcpy2D(pitched, pitch, image.data(), 77, 77, 9, cudaMemcpyDefault));
    CUDA(cudaMemset2D(pitched + 3, pitch, 250, 5, 9));
    add_row<<<9, 77>>>(pitched, pitch);
    CUDA(cudaMemcpy2D(result.data(), 77, pitched, pitch, 77, 9, cudaMemcpyDefault));
    for (int i = 0; i < 77 * 9; ++i) image[i] = (i % 77 >= 3 && i % 77 < 8 ? 250 : image[i]) + i / 77;
    same("pitched", result, image);
    CUDA(cudaFree(pitched));

    cudaFuncAttributes attributes;
    CUDA(cudaFuncGetAttributes(&attributes, saxpy));
    EXPECT(attributes.ptxVersion == 86 && attributes.numRegs > 0 && attributes.maxThreadsPerBlock >= block);

    // Mistakes are reported, and the program can carry on after them.
    void* huge;
    EXPECT(cudaMalloc(&huge, size_t(1) << 50) == cudaErrorMemoryAllocation);
    EXPECT(cudaSetDevice(count) == cudaErrorInvalidDevice);
    cudaGetLastError();
    reverse<<<1, 1025, 8192>>>(dlist.p);
    EXPECT(cudaGetLastError() != cudaSuccess);
    EXPECT(cudaGetLastError() == cudaSuccess);
    same("after errors", dlist.get(), list);
    return finish();
}
