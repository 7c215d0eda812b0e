// An ordinary CUDA program: it draws the Mandelbrot set on the GPU, and checks every pixel against the CPU.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int kWidth = 72;
constexpr int kHeight = 25;
constexpr int kMaxSteps = 96;

// fmaf leaves neither compiler a choice of where to round, so the GPU and the CPU must agree exactly.
__host__ __device__ int steps_to_escape(int column, int row) {
    const float real = fmaf(column, 0.04f, -2.1f);
    const float imaginary = fmaf(row, 0.1f, -1.2f);
    float x = 0, y = 0;
    int steps = 0;
    for (; steps < kMaxSteps && fmaf(x, x, y * y) <= 4; ++steps) {
        const float next_x = fmaf(x, x, fmaf(-y, y, real));
        y = fmaf(2 * x, y, imaginary);
        x = next_x;
    }
    return steps;
}

__global__ void mandelbrot(int* steps) {
    const int column = blockIdx.x * blockDim.x + threadIdx.x;
    const int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (column < kWidth && row < kHeight) steps[row * kWidth + column] = steps_to_escape(column, row);
}

void check(cudaError_t status) {
    if (status == cudaSuccess) return;
    std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorName(status));
    std::exit(1);
}

char shade(int steps) { return steps == kMaxSteps ? '@' : "  .,:;-=+*#"[steps < 20 ? steps / 2 : 10]; }

int main() {
    cudaDeviceProp device;
    check(cudaGetDeviceProperties(&device, 0));

    std::vector<int> steps(kWidth * kHeight);
    const size_t bytes = steps.size() * sizeof(int);
    int* device_steps;
    check(cudaMalloc(&device_steps, bytes));
    mandelbrot<<<dim3((kWidth + 15) / 16, (kHeight + 7) / 8), dim3(16, 8)>>>(device_steps);
    check(cudaGetLastError());
    check(cudaMemcpy(steps.data(), device_steps, bytes, cudaMemcpyDeviceToHost));
    check(cudaFree(device_steps));

    size_t right = 0;
    for (int row = 0; row < kHeight; ++row) {
        for (int column = 0; column < kWidth; ++column) {
            const int found = steps[row * kWidth + column];
            const bool agrees = found == steps_to_escape(column, row);
            right += agrees;
            std::putchar(agrees ? shade(found) : '?');
        }
        std::putchar('\n');
    }
    std::printf("%s: %zu of %zu pixels equal the CPU's\n", device.name, right, steps.size());
    std::puts(right == steps.size() ? "PASS" : "FAIL");
    return right != steps.size();
}
