// Built with no PTX. Prints the error of its launch.
#include <cstdio>

__global__ void nothing() {}

int main() {
    nothing<<<1, 1>>>();
    std::puts(cudaGetErrorName(cudaGetLastError()));
}
