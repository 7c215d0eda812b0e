// One 5-point Jacobi step: neighbouring loads and a boundary branch. size = grid side.
#include "compat.h"

extern "C" __global__ void stencil(int n, const float* __restrict__ in, float* __restrict__ out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= n || y >= n) return;
    int i = y * n + x;
    if (x == 0 || y == 0 || x == n - 1 || y == n - 1)
        out[i] = in[i];
    else
        out[i] = 0.5f * in[i] + 0.125f * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
}

int main(int argc, char** argv) {
    Bench b("stencil", argc, argv, 1024, 32);
    int n = b.size;
    Buffer<float> in(n * n), out(n * n);
    in.upload_random(0, 1);
    b.run([&] { stencil<<<dim3(blocks_for(n, 32), blocks_for(n, 8)), dim3(32, 8)>>>(n, in.dev, out.dev); });
    out.download();
    for (int y = 0, i = 0; y < n; y++)
        for (int x = 0; x < n; x++, i++) {
            bool edge = x == 0 || y == 0 || x == n - 1 || y == n - 1;
            b.expect(i, out[i], edge ? in[i] : 0.5 * in[i] + 0.125 * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n]),
                     1e-6);
        }
    return b.finish();
}
