// A growing pool made with the driver's virtual memory calls, as in llama.cpp's allocator and
// PyTorch's expandable segments. Driver entry points are fetched through the runtime.
#include <cuda.h>

#include "check.h"

template <class Function>
Function* entry_point(const char* name) {
    void* function = nullptr;
    CUDA(cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault));
    if (!function) printf("FAIL: the driver has no %s\n", name), exit(1);
    return (Function*)function;
}
#define DRIVER(name, ...)                                                                   \
    do {                                                                                    \
        CUresult result = entry_point<decltype(name)>(#name)(__VA_ARGS__);                  \
        if (result) printf("FAIL line %d: %s gave %d\n", __LINE__, #name, result), exit(1); \
    } while (0)

__global__ void stamp(int* data, size_t stride, int first) {
    size_t i = first + threadIdx.x;
    data[i * stride] = i * 11 + 1;
}
__global__ void gather(const int* data, size_t stride, int* out) { out[threadIdx.x] = data[threadIdx.x * stride]; }

int main() {
    CUDA(cudaSetDevice(0));
    int supported;
    DRIVER(cuDeviceGetAttribute, &supported, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, 0);
    EXPECT(supported);
    CUmemAllocationProp properties{};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED, properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
    CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    size_t chunk, reserved = size_t(32) << 30;
    DRIVER(cuMemGetAllocationGranularity, &chunk, &properties, CU_MEM_ALLOC_GRANULARITY_RECOMMENDED);
    CUdeviceptr base;
    DRIVER(cuMemAddressReserve, &base, reserved, 0, 0, 0);

    size_t stride = chunk / sizeof(int) / 32;
    for (int i = 0; i < 3; ++i) {
        CUmemGenericAllocationHandle handle;
        DRIVER(cuMemCreate, &handle, chunk, &properties, 0);
        DRIVER(cuMemMap, base + i * chunk, chunk, 0, handle, 0);
        DRIVER(cuMemRelease, handle);  // the mapping keeps the memory alive
        DRIVER(cuMemSetAccess, base + i * chunk, chunk, &access, 1);
        stamp<<<1, 32>>>((int*)base, stride, i * 32);
    }
    Device<int> out(96);
    gather<<<1, 96>>>((int*)base, stride, out.p);
    std::vector<int> want(96);
    for (int i = 0; i < 96; ++i) want[i] = i * 11 + 1;
    same("pool contents", out.get(), want);

    auto bytes = random_ints<unsigned char>(512, 0, 256), back = std::vector<unsigned char>(512);
    CUDA(cudaMemcpy((void*)(base + chunk - 256), bytes.data(), 512, cudaMemcpyHostToDevice));
    CUDA(cudaMemcpy(back.data(), (void*)(base + chunk - 256), 512, cudaMemcpyDefault));
    same("copy across two mappings", back, bytes);
    DRIVER(cuMemUnmap, base, 3 * chunk);  // all three mappings in one call
    DRIVER(cuMemAddressFree, base, reserved);
    return finish();
}
