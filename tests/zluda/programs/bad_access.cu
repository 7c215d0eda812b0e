// Makes the bad memory access that its argument names, in block 1, thread 5, and prints the error that it gets.
#include <cstdio>
#include <cstring>

extern "C" __global__ void store(char* base, int offset) {
    if (blockIdx.x == 1 && threadIdx.x == 5) *reinterpret_cast<int*>(base + offset) = 1;
}

int main(int, char** arguments) {
    const auto asked = [&](const char* name) { return std::strcmp(arguments[1], name) == 0; };
    char* buffer;
    cudaMalloc(&buffer, 100);
    if (asked("freed")) cudaFree(buffer);
    store<<<2, 32>>>(buffer, asked("beyond") ? 100 : asked("misaligned") ? 2 : 96);
    std::puts(cudaGetErrorName(cudaDeviceSynchronize()));
}
