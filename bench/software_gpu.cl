// Four of the kernels in kernels/, as OpenCL C, for software_gpu.py to time on PoCL.

kernel void saxpy(int n, float a, global const float* x, global float* y) {
    int i = get_global_id(0);
    if (i < n) y[i] = a * x[i] + y[i];
}

#define BLOCK 128

kernel void nbody(int n, global const float4* pos, global float4* acc) {
    local float4 tile[BLOCK];
    int i = get_global_id(0);
    float4 p = i < n ? pos[i] : 0, a = 0;
    for (int base = 0; base < n; base += BLOCK) {
        int j = base + get_local_id(0);
        tile[get_local_id(0)] = j < n ? pos[j] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 8
        for (int k = 0; k < BLOCK; k++) {
            float4 q = tile[k];
            float dx = q.x - p.x, dy = q.y - p.y, dz = q.z - p.z;
            float inv = rsqrt(dx * dx + dy * dy + dz * dz + 0.01f);
            float s = q.w * inv * inv * inv;
            a.x += dx * s, a.y += dy * s, a.z += dz * s;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (i < n) acc[i] = a;
}

kernel void mandelbrot(int n, float step, global int* out) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= n || y >= n) return;
    float cr = fma(x, step, -2.f), ci = fma(y, step, -1.25f), zr = 0, zi = 0;
    int count = 0;
#pragma unroll 4
    for (; count < 256 && fma(zr, zr, zi * zi) <= 4.f; count++) {
        float next = fma(zr, zr, fma(-zi, zi, cr));
        zi = fma(zr + zr, zi, ci);
        zr = next;
    }
    out[y * n + x] = count;
}

#define TILE 16

kernel void sgemm(int n, global const float* A, global const float* B, global float* C) {
    local float As[TILE][TILE], Bs[TILE][TILE];
    int tx = get_local_id(0), ty = get_local_id(1);
    int row = get_global_id(1), col = get_global_id(0);
    float sum = 0;
    for (int t = 0; t < n; t += TILE) {
        As[ty][tx] = row < n && t + tx < n ? A[row * n + t + tx] : 0.f;
        Bs[ty][tx] = col < n && t + ty < n ? B[(t + ty) * n + col] : 0.f;
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
        for (int k = 0; k < TILE; k++) sum += As[ty][k] * Bs[k][tx];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (row < n && col < n) C[row * n + col] = sum;
}
