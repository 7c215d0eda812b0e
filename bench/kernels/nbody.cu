// All-pairs gravity with shared-memory tiles: FMA and rsqrt, broadcast LDS reads. size = bodies.
#include "compat.h"

constexpr int BLOCK = 128;
constexpr float SOFTENING = 0.01f;

extern "C" __global__ void nbody(int n, const float4* pos, float4* acc) {
    __shared__ float4 tile[BLOCK];
    const float4 massless = {0, 0, 0, 0};
    int i = blockIdx.x * BLOCK + threadIdx.x;
    float4 p = massless, a = massless;
    if (i < n) p = pos[i];
#pragma unroll 1
    for (int base = 0; base < n; base += BLOCK) {
        int j = base + threadIdx.x;
        float4 mine = massless;
        if (j < n) mine = pos[j];
        tile[threadIdx.x] = mine;
        __syncthreads();
#pragma unroll 8
        for (int k = 0; k < BLOCK; k++) {
            float4 q = tile[k];
            float dx = q.x - p.x, dy = q.y - p.y, dz = q.z - p.z;
            float inv = rsqrtf(dx * dx + dy * dy + dz * dz + SOFTENING);
            float s = q.w * inv * inv * inv;
            a.x += dx * s, a.y += dy * s, a.z += dz * s;
        }
        __syncthreads();
    }
    if (i < n) acc[i] = a;
}

int main(int argc, char** argv) {
    Bench b("nbody", argc, argv, 4096, 8);
    int n = b.size;
    Buffer<float4> pos(n), acc(n);
    for (int i = 0; i < n; i++) pos[i] = {random_in(-1, 1), random_in(-1, 1), random_in(-1, 1), random_in(0.5f, 1)};
    pos.upload();
    b.run([&] { nbody<<<blocks_for(n, BLOCK), BLOCK>>>(n, pos.dev, acc.dev); });
    acc.download();
    for (int i = 0; i < n; i++) {
        double ax = 0, ay = 0, az = 0;
        for (int j = 0; j < n; j++) {
            double dx = pos[j].x - pos[i].x, dy = pos[j].y - pos[i].y, dz = pos[j].z - pos[i].z;
            double r2 = dx * dx + dy * dy + dz * dz + SOFTENING, s = pos[j].w / (r2 * sqrt(r2));
            ax += dx * s, ay += dy * s, az += dz * s;
        }
        double tolerance = 1e-5 * n;
        b.expect(i, acc[i].x, ax, tolerance), b.expect(i, acc[i].y, ay, tolerance),
            b.expect(i, acc[i].z, az, tolerance);
    }
    return b.finish();
}
