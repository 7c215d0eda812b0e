// The second translation unit of symbols_rdc.cu.
__constant__ float coefficients[4];
__device__ int calls;
static __device__ int private_value = 1000;  // the other unit has one of the same name

__device__ float polynomial(float x) {
    atomicAdd(&calls, 1);
    float sum = 0;
    for (int i = 3; i >= 0; --i) sum = sum * x + coefficients[i];
    return sum;
}

__device__ int callback(int);  // defined by the other unit
__global__ void library_kernel(int* out) { out[threadIdx.x] = callback(threadIdx.x) + atomicAdd(&private_value, 0); }
