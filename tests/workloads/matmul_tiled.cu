// Shared-memory matrix products: the textbook tiling with ragged edges, and a register-blocked
// one with vector loads that opts in to more than 48 KiB of dynamic shared memory.
#include "check.h"

template <class T, int TILE>
__global__ void tiled(const T* a, const T* b, T* c, int m, int n, int k) {
    __shared__ T sa[TILE][TILE], sb[TILE][TILE + 1];
    int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * TILE + ty, col = blockIdx.x * TILE + tx;
    T sum = 0;
    for (int base = 0; base < k; base += TILE) {
        sa[ty][tx] = row < m && base + tx < k ? a[row * k + base + tx] : 0;
        sb[ty][tx] = col < n && base + ty < k ? b[(base + ty) * n + col] : 0;
        __syncthreads();
#pragma unroll
        for (int i = 0; i < TILE; ++i) sum += sa[ty][i] * sb[i][tx];
        __syncthreads();
    }
    if (row < m && col < n) c[row * n + col] = sum;
}

constexpr int BLOCK = 64, DEPTH = 112;  // 2 * 64 * 112 floats = 56 KiB

__global__ void __launch_bounds__(256, 1) blocked(const float* a, const float* b, float* c, int n, int k) {
    extern __shared__ float4 staging[];
    float4 *sa = staging, *sb = staging + BLOCK * DEPTH / 4;
    int tx = threadIdx.x % 16, ty = threadIdx.x / 16;
    float4 sum[4] = {};
    for (int base = 0; base < k; base += DEPTH) {
        for (int i = threadIdx.x; i < BLOCK * DEPTH / 4; i += 256) {
            sa[i] = __ldg((const float4*)(a + (blockIdx.y * BLOCK + i / (DEPTH / 4)) * k + base) + i % (DEPTH / 4));
            sb[i] = __ldg((const float4*)(b + (base + i / 16) * n + blockIdx.x * BLOCK) + i % 16);
        }
        __syncthreads();
        for (int i = 0; i < DEPTH; ++i) {
            float4 v = sb[i * 16 + tx];
#pragma unroll
            for (int r = 0; r < 4; ++r) {
                float u = ((float*)sa)[(ty * 4 + r) * DEPTH + i];
                sum[r].x += u * v.x, sum[r].y += u * v.y, sum[r].z += u * v.z, sum[r].w += u * v.w;
            }
        }
        __syncthreads();
    }
    for (int r = 0; r < 4; ++r)
        ((float4*)(c + (blockIdx.y * BLOCK + ty * 4 + r) * n + blockIdx.x * BLOCK))[tx] = sum[r];
}

template <class T, class Launch>
void run(const char* what, int m, int n, int k, double tolerance, Launch launch) {
    auto a = random_reals<T>(m * k, -1, 1), b = random_reals<T>(k * n, -1, 1);
    Device<T> da(a), db(b), dc(m * n);
    launch(da.p, db.p, dc.p);
    std::vector<double> want(m * n);
    for (int i = 0; i < m; ++i)
        for (int l = 0; l < k; ++l)
            for (int j = 0; j < n; ++j) want[i * n + j] += double(a[i * k + l]) * b[l * n + j];
    near(what, dc.get(), want, tolerance);
}

int main() {
    run<float>("float", 150, 131, 97, 2e-5, [](float* a, float* b, float* c) {
        tiled<float, 32><<<dim3(5, 5), dim3(32, 32)>>>(a, b, c, 150, 131, 97);
    });
    run<double>("double", 70, 45, 83, 1e-13, [](double* a, double* b, double* c) {
        tiled<double, 16><<<dim3(3, 5), dim3(16, 16)>>>(a, b, c, 70, 45, 83);
    });
    constexpr int bytes = 2 * BLOCK * DEPTH * sizeof(float);
    CUDA(cudaFuncSetAttribute(blocked, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
    run<float>("blocked", 128, 192, 224, 5e-5,
               [](float* a, float* b, float* c) { blocked<<<dim3(3, 2), 256, bytes>>>(a, b, c, 192, 224); });
    return finish();
}
