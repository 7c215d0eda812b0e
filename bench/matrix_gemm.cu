// C = A * B' with f16 inputs and f32 sums, on matrix instructions. size = the side of the matrices, a multiple of 64.
//
// One tiling serves three builds: native HIP on AMD's WMMA, CUDA on nvcuda::wmma, and with -DUSE_MMA CUDA on ldmatrix
// and mma. A block makes 64 x 64 results, and each of its four warps 32 x 32. -DUSE_CUBLAS calls cuBLAS instead.
#include "kernels/compat.h"

constexpr int kTile = 64, kDepth = 32, kPitch = kDepth + 8;
using Half = uint16_t;
struct alignas(16) Chunk {
    unsigned words[4];
};

#if defined(__HIP__)
using Operand = _Float16 __attribute__((ext_vector_type(16), aligned(16)));
using Sums = float __attribute__((ext_vector_type(8)));
struct Tile {
    Sums sums = {};
    using A = Operand;
    using B = Operand;
    __device__ static void load(Operand& operand, const Half* rows) {
        operand = *reinterpret_cast<const Operand*>(rows + threadIdx.x % 16 * kPitch);
    }
    __device__ void add(const A& a, const B& b) { sums = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(a, b, sums); }
    __device__ void store(float* c, int n) const {
        const int lane = threadIdx.x % 32;
#pragma unroll
        for (int i = 0; i < 8; ++i) c[(2 * i + lane / 16) * n + lane % 16] = sums[i];
    }
};
#elif defined(USE_MMA)
struct Tile {
    float sums[2][4] = {};
    using A = Chunk;
    using B = Chunk;
    __device__ static void load(Chunk& operand, const Half* rows) {
        const unsigned address = __cvta_generic_to_shared(rows + threadIdx.x % 16 * kPitch + threadIdx.x % 32 / 16 * 8);
        unsigned* w = operand.words;
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(w[0]), "=r"(w[1]), "=r"(w[2]), "=r"(w[3])
                     : "r"(address));
    }
    __device__ void add(const A& a, const B& b) {
#pragma unroll
        for (int half = 0; half < 2; ++half) {
            float* s = sums[half];
            asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
                "{%0, %1, %2, %3};"
                : "+f"(s[0]), "+f"(s[1]), "+f"(s[2]), "+f"(s[3])
                : "r"(a.words[0]), "r"(a.words[1]), "r"(a.words[2]), "r"(a.words[3]), "r"(b.words[half]),
                  "r"(b.words[half + 2]));
        }
    }
    __device__ void store(float* c, int n) const {
        const int lane = threadIdx.x % 32;
#pragma unroll
        for (int i = 0; i < 8; ++i)
            c[(lane / 4 + i / 2 % 2 * 8) * n + i / 4 * 8 + lane % 4 * 2 + i % 2] = sums[i / 4][i % 4];
    }
};
#else
#include <mma.h>
namespace wmma = nvcuda::wmma;
struct Tile {
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums;
    using A = wmma::fragment<wmma::matrix_a, 16, 16, 16, __half, wmma::row_major>;
    using B = wmma::fragment<wmma::matrix_b, 16, 16, 16, __half, wmma::col_major>;
    __device__ Tile() { wmma::fill_fragment(sums, 0); }
    template <typename Operand>
    __device__ static void load(Operand& operand, const Half* rows) {
        wmma::load_matrix_sync(operand, reinterpret_cast<const __half*>(rows), kPitch);
    }
    __device__ void add(const A& a, const B& b) { wmma::mma_sync(sums, a, b, sums); }
    __device__ void store(float* c, int n) const { wmma::store_matrix_sync(c, sums, n, wmma::mem_row_major); }
};
#endif

extern "C" __global__ void matrix_gemm(int n, const Half* a, const Half* b, float* c) {
    __shared__ Chunk staged[2][kTile * kPitch / 8];
    const int warp = threadIdx.x / 32, row = warp / 2 * 32, column = warp % 2 * 32;
    Tile tiles[2][2];
#pragma unroll 1
    for (int k = 0; k < n; k += kDepth) {
#pragma unroll
        for (int pass = 0; pass < 2; ++pass) {
            const int line = pass * 32 + threadIdx.x / 4, part = threadIdx.x % 4;
            staged[0][line * kPitch / 8 + part] = *(const Chunk*)(a + (blockIdx.y * kTile + line) * n + k + part * 8);
            staged[1][line * kPitch / 8 + part] = *(const Chunk*)(b + (blockIdx.x * kTile + line) * n + k + part * 8);
        }
        __syncthreads();
#pragma unroll
        for (int step = 0; step < kDepth; step += 16) {
            Tile::A left[2];
            Tile::B right[2];
#pragma unroll
            for (int i = 0; i < 2; ++i) {
                Tile::load(left[i], (const Half*)staged[0] + (row + 16 * i) * kPitch + step);
                Tile::load(right[i], (const Half*)staged[1] + (column + 16 * i) * kPitch + step);
            }
#pragma unroll
            for (int i = 0; i < 4; ++i) tiles[i / 2][i % 2].add(left[i / 2], right[i % 2]);
        }
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) {
        tiles[i / 2][i % 2].store(
            c + (blockIdx.y * kTile + row + i / 2 * 16) * n + blockIdx.x * kTile + column + i % 2 * 16, n);
    }
}

#ifdef USE_CUBLAS
#include <cublas_v2.h>
void multiply(int n, const Half* a, const Half* b, float* c) {
    static cublasHandle_t handle = nullptr;
    const float one = 1, zero = 0;
    if (handle == nullptr) cublasCreate(&handle);
    cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, n, n, n, &one, b, CUDA_R_16F, n, a, CUDA_R_16F, n, &zero, c,
                 CUDA_R_32F, n, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
}
#else
void multiply(int n, const Half* a, const Half* b, float* c) {
    matrix_gemm<<<dim3(n / kTile, n / kTile), 128>>>(n, a, b, c);
}
#endif

int main(int argc, char** argv) {
    Bench bench("matrix_gemm", argc, argv, 512, 1);
    const int n = bench.size / kTile * kTile;
    // 1, 2, 4 and 8: every sum is exact.
    const auto value = [](Half bits) { return 1 << ((bits >> 10) - 15); };
    Buffer<Half> a(n * n), b(n * n);
    Buffer<float> c(n * n);
    for (int i = 0; i < n * n; ++i) a[i] = (15 + random_bits() % 4) << 10, b[i] = (15 + random_bits() % 4) << 10;
    a.upload(), b.upload();
    bench.run([&] { multiply(n, a.dev, b.dev, c.dev); });
    c.download();
    for (int i = 0; i < n * n; i += 37) {
        int sum = 0;
        for (int k = 0; k < n; ++k) sum += value(a[i / n * n + k]) * value(b[i % n * n + k]);
        bench.expect(i, c[i], sum);
    }
    return bench.finish();
}
