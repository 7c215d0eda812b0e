// Escape-time Mandelbrot: a loop that lanes leave at different times. size = image side.
#include "compat.h"

constexpr int MAX_ITERATIONS = 256;

// Every product that feeds a sum is an explicit fmaf, so host and device agree bit for bit.
static __host__ __device__ int escape_time(int x, int y, float step) {
    float cr = fmaf(float(x), step, -2.f), ci = fmaf(float(y), step, -1.25f), zr = 0, zi = 0;
    int count = 0;
#pragma unroll 4
    for (; count < MAX_ITERATIONS && fmaf(zr, zr, zi * zi) <= 4.f; count++) {
        float next = fmaf(zr, zr, fmaf(-zi, zi, cr));
        zi = fmaf(zr + zr, zi, ci);
        zr = next;
    }
    return count;
}

extern "C" __global__ void mandelbrot(int n, float step, int* out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < n && y < n) out[y * n + x] = escape_time(x, y, step);
}

int main(int argc, char** argv) {
    Bench b("mandelbrot", argc, argv, 512, 6);
    int n = b.size;
    float step = 2.5f / n;
    Buffer<int> out(n * n);
    b.run([&] { mandelbrot<<<dim3(blocks_for(n, 16), blocks_for(n, 16)), dim3(16, 16)>>>(n, step, out.dev); });
    out.download();
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++) b.expect(y * n + x, out[y * n + x], escape_time(x, y, step));
    return b.finish();
}
