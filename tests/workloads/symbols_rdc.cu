// nvcc: -rdc=true parts/symbols_library.cu
// Separate compilation: functions, kernels, __constant__ and __device__ variables shared between
// two translation units. The PTX of the units reaches the driver unlinked.
#include "check.h"

extern __constant__ float coefficients[4];
extern __device__ int calls;
__device__ float polynomial(float x);
__global__ void library_kernel(int* out);

static __device__ int private_value = 7;
__device__ int primes[] = {2, 3, 5, 7, 11};
struct Entry {
    const char* name;
    int* value;
};
__constant__ Entry entries[] = {{"first", &primes[0]}, {"last", &primes[4]}};  // addresses in an initialiser

__device__ int callback(int i) {
    const Entry& e = entries[i % 2];
    return e.name[i % 4] * *e.value + atomicAdd(&private_value, 0);
}
__global__ void evaluate(float* data) { data[threadIdx.x] = polynomial(data[threadIdx.x]); }

int main() {
    auto x = random_reals<float>(200, -2, 2);
    float c[4] = {1, -2, 0.5f, 3};
    CUDA(cudaMemcpyToSymbol(coefficients, c, sizeof c));
    for (int round = 0; round < 2; ++round) {  // constants change between launches
        Device<float> data(x);
        evaluate<<<1, 200>>>(data.p);
        std::vector<double> want;
        for (double v : x) want.push_back(c[0] + v * (c[1] + v * (c[2] + v * c[3])));
        near("polynomial", data.get(), want, 1e-5);
        c[2] = -4;
        CUDA(cudaMemcpyToSymbol(coefficients, &c[2], sizeof(float), 2 * sizeof(float)));
    }
    int count;
    CUDA(cudaMemcpyFromSymbol(&count, calls, sizeof count));
    EXPECT(count == 400);

    size_t size;
    int *address, thirteen = 13;
    CUDA(cudaGetSymbolSize(&size, primes));
    EXPECT(size == 5 * sizeof(int));
    CUDA(cudaGetSymbolAddress((void**)&address, primes));
    CUDA(cudaMemcpy(address + 4, &thirteen, sizeof(int), cudaMemcpyHostToDevice));
    Device<int> out(4);
    library_kernel<<<1, 4>>>(out.p);
    same("calls across units", out.get(), {'f' * 2 + 1007, 'a' * 13 + 1007, 'r' * 2 + 1007, 't' * 13 + 1007});
    return finish();
}
