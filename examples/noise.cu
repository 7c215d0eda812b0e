// A program whose result depends on the make of the GPU. docs/debugging.md hunts down the reason.
#include <cstdio>

constexpr int kCount = 1024;

__global__ void positions(float* x) { x[blockIdx.x * blockDim.x + threadIdx.x] = blockIdx.x + threadIdx.x / 256.0f; }

// The hash that every shader programmer knows.
__global__ void noise(const float* x, float* y) {
    const int index = blockIdx.x * blockDim.x + threadIdx.x;
    const float scaled = __sinf(x[index] * 12.9898f) * 43758.5453f;
    y[index] = scaled - floorf(scaled);
}

__global__ void checksum(const float* y, unsigned* sum) {
    atomicAdd(sum, static_cast<unsigned>(y[blockIdx.x * blockDim.x + threadIdx.x] * 256));
}

int main() {
    float *x, *y;
    unsigned *device_sum, sum = 0;
    cudaMalloc(&x, kCount * sizeof(float));
    cudaMalloc(&y, kCount * sizeof(float));
    cudaMalloc(&device_sum, sizeof(sum));
    cudaMemset(device_sum, 0, sizeof(sum));
    positions<<<kCount / 256, 256>>>(x);
    noise<<<kCount / 256, 256>>>(x, y);
    checksum<<<kCount / 256, 256>>>(y, device_sum);
    const cudaError_t status = cudaMemcpy(&sum, device_sum, sizeof(sum), cudaMemcpyDeviceToHost);
    if (status != cudaSuccess) {
        std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorName(status));
        return 1;
    }
    std::printf("checksum %u\n", sum);
}
