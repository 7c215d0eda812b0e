// Five launches that reach memory in each way that a dump must follow. All their arithmetic is exact.
#include <cstdio>

constexpr int kCount = 96;

struct Node {
    Node* next;
    int* values;
};
struct Range {
    char tag;
    int *begin, *end;
};
struct Shape {
    __device__ virtual int corners() const = 0;
};
struct Triangle : Shape {
    __device__ int corners() const override { return 3; }
};

__constant__ int step;
__device__ int total = 5;

extern "C" __global__ void fill(int* values, int count, float scale) {
    if (threadIdx.x < count) values[threadIdx.x] = static_cast<int>(threadIdx.x * scale) * step;
}

// It also stores a pointer.
extern "C" __global__ void chain(Node* nodes, int* values) {
    nodes[threadIdx.x] = {threadIdx.x == 0 ? nodes + 1 : nullptr, values + threadIdx.x * kCount / 2};
}

namespace lists {
__global__ void walk(const Node* node) {
    for (; node != nullptr; node = node->next) node->values[threadIdx.x] ^= 0x55;
}
}  // namespace lists

extern "C" __global__ void add_up(Range range) {
    for (const int* value = range.begin; value != range.end; ++value) total += *value + range.tag;
}

__device__ __noinline__ int corners_of(const Shape* volatile shape) { return shape->corners(); }

extern "C" __global__ void count_corners(int* result) {
    const Triangle triangle;
    *result = total + corners_of(&triangle);
}

int main() {
    int *values, *device_result, result = 0;
    Node* nodes;
    const int host_step = 7;
    cudaMalloc(&values, kCount * sizeof(int));
    cudaMalloc(&nodes, 2 * sizeof(Node));
    cudaMalloc(&device_result, sizeof(int));
    cudaMemcpyToSymbol(step, &host_step, sizeof(int));
    fill<<<1, 128>>>(values, kCount, 2.5f);
    chain<<<1, 2>>>(nodes, values);
    lists::walk<<<1, kCount / 2>>>(nodes);
    add_up<<<1, 1>>>({1, values, values + kCount});
    count_corners<<<1, 1>>>(device_result);
    const cudaError_t status = cudaMemcpy(&result, device_result, sizeof(int), cudaMemcpyDeviceToHost);

    int expected = 5 + 3;
    for (int index = 0; index < kCount; ++index) expected += ((index * 5 / 2 * host_step) ^ 0x55) + 1;
    std::puts(status != cudaSuccess ? cudaGetErrorName(status) : result == expected ? "PASS" : "FAIL");
    return result != expected;
}
