// The services a kernel gets from the driver: printf, the device heap, and assert.
// The failing assertion at the end is deliberate.
#undef NDEBUG
#include <unistd.h>

#include <cassert>
#include <string>

#include "check.h"

#define FORMATS(i)                                                                                     \
    "%d|%5u|%-4x|%lld|%c|%s|%.3f|%10.2e|%g|%%|%+04d\n", -i, 7u * i, 255 + i, (1ll << 40) + i, 'a' + i, \
        i % 2 ? "odd" : "even", i / 3.0f, 12345.678 * i, 0.5 * i, i

__global__ void talk() {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i % 3) printf(FORMATS(i));
    if (i == 0) printf("no arguments\n");
}

struct Node {
    Node* next;
    int value;
};
__global__ void build_lists(Node** heads) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    for (int k = 0; k <= i % 7; ++k) heads[i] = new Node{heads[i], i + k};
}
// Frees, in another kernel and another thread, what build_lists allocated.
__global__ void consume_lists(Node** heads, int* sums) {
    int i = gridDim.x * blockDim.x - 1 - (blockIdx.x * blockDim.x + threadIdx.x);
    for (Node* node = heads[i]; node;) {
        Node* next = node->next;
        sums[i] += node->value;
        delete node;
        node = next;
    }
}
// Asks for far more than the heap holds in total, so freed memory has to be reused.
__global__ void churn(int* good) {
    for (int round = 0; round < 100; ++round) {
        volatile char* p = (char*)malloc(16384);
        if (!p || uintptr_t(p) % 16) return;
        p[0] = p[16383] = round;
        good[threadIdx.x] += p[0] == round;
        free((void*)p);
    }
    good[threadIdx.x] += malloc(size_t(1) << 40) == nullptr;
}
__global__ void insist(int limit) { assert(threadIdx.x < limit); }

// The lines that `action` writes to a file descriptor, sorted.
template <class Action>
std::vector<std::string> captured(int descriptor, Action action) {
    FILE* file = tmpfile();
    fflush(nullptr);
    int saved = dup(descriptor);
    dup2(fileno(file), descriptor);
    action();
    fflush(nullptr);
    dup2(saved, descriptor), close(saved), rewind(file);
    std::vector<std::string> lines;
    for (char line[1024]; fgets(line, sizeof line, file);) lines.push_back(line);
    fclose(file);
    std::sort(lines.begin(), lines.end());
    return lines;
}

int main() {
    CUDA(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 16 << 20));
    cudaError_t status;
    auto got = captured(1, [&] { talk<<<2, 12>>>(), status = cudaDeviceSynchronize(); });
    CUDA(status);
    auto want = captured(1, [] {
        for (int i = 0; i < 24; ++i)
            if (i % 3) printf(FORMATS(i));
        printf("no arguments\n");
    });
    if (got != want)
        for (auto& line : got) printf("device printed: %s", line.c_str());
    EXPECT(got == want);

    Device<Node*> heads(256);
    Device<int> sums(256), good(32);
    build_lists<<<4, 64>>>(heads.p);
    consume_lists<<<2, 128>>>(heads.p, sums.p);
    std::vector<int> want_sums(256);
    for (int i = 0; i < 256; ++i)
        for (int k = 0; k <= i % 7; ++k) want_sums[i] += i + k;
    same("linked lists", sums.get(), want_sums);
    churn<<<1, 32>>>(good.p);
    same("heap reuse", good.get(), std::vector<int>(32, 101));

    insist<<<1, 32>>>(32);
    SYNC();
    got = captured(2, [&] { insist<<<1, 32>>>(31), status = cudaDeviceSynchronize(); });
    EXPECT(status == cudaErrorAssert);
    EXPECT(std::count_if(got.begin(), got.end(), [](const std::string& line) {
               return line.find("threadIdx.x < limit") != line.npos && line.find("[31,0,0]") != line.npos;
           }) == 1);
    void* p;
    EXPECT(cudaMalloc(&p, 16) == cudaErrorAssert);  // the error sticks
    return finish();
}
