// Layer normalisation, one block per row: two block-wide reductions. size = rows of 1024.
#include "compat.h"

constexpr int BLOCK = 256;
constexpr float EPSILON = 1e-5f;

static __device__ float block_sum(float v) {
    __shared__ float partial[BLOCK / 32];
#pragma unroll
    for (int m = 16; m > 0; m >>= 1) v += __shfl_xor_sync(0xffffffffu, v, m);
    __syncthreads();  // the previous call's readers are done
    if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = v;
    __syncthreads();
    v = 0;
#pragma unroll
    for (int w = 0; w < BLOCK / 32; w++) v += partial[w];
    return v;
}

extern "C" __global__ void layernorm(int cols, const float* in, const float* gain, const float* bias, float* out) {
    in += (size_t)blockIdx.x * cols, out += (size_t)blockIdx.x * cols;
    float sum = 0, squares = 0;
#pragma unroll 1
    for (int c = threadIdx.x; c < cols; c += BLOCK) sum += in[c];
    float mean = block_sum(sum) / cols;
#pragma unroll 1
    for (int c = threadIdx.x; c < cols; c += BLOCK) squares += (in[c] - mean) * (in[c] - mean);
    float scale = rsqrtf(block_sum(squares) / cols + EPSILON);
#pragma unroll 1
    for (int c = threadIdx.x; c < cols; c += BLOCK) out[c] = (in[c] - mean) * scale * gain[c] + bias[c];
}

int main(int argc, char** argv) {
    Bench b("layernorm", argc, argv, 1024, 24);
    int rows = b.size, cols = 1024;
    Buffer<float> in(rows * cols), gain(cols), bias(cols), out(rows * cols);
    in.upload_random(-1, 3), gain.upload_random(0.5f, 1.5f), bias.upload_random(-1, 1);
    b.run([&] { layernorm<<<rows, BLOCK>>>(cols, in.dev, gain.dev, bias.dev, out.dev); });
    out.download();
    for (int base = 0; base < rows * cols; base += cols) {
        double mean = 0, variance = 0;
        for (int c = 0; c < cols; c++) mean += in[base + c] / double(cols);
        for (int c = 0; c < cols; c++) variance += (in[base + c] - mean) * (in[base + c] - mean) / cols;
        for (int c = 0; c < cols; c++)
            b.expect(base + c, out[base + c], (in[base + c] - mean) / sqrt(variance + EPSILON) * gain[c] + bias[c],
                     1e-5);
    }
    return b.finish();
}
