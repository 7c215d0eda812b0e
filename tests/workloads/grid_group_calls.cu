// nvcc: -rdc=true
// The device runtime's own grid group, which Numba calls: ranks, sizes and both of its barriers.
#include "check.h"

constexpr int kRounds = 6;

// In each round, every thread takes the number of one in another block.
__global__ void pass_on(unsigned* numbers, int* statuses) {
    const unsigned long long group = cudaCGGetIntrinsicHandle(cudaCGScopeGrid);
    unsigned threads = 7, grids = 7, rank = 7, grid_rank = 7;
    int status = cudaCGGetSize(&threads, &grids, group) | cudaCGGetRank(&rank, &grid_rank, group);
    if (status == cudaSuccess) {
        numbers[rank] = rank + 1000 * grids + 10000 * grid_rank;
        for (int round = 0; round < kRounds; ++round) {
            status |= cudaCGSynchronize(group, 0);
            const unsigned taken = numbers[(rank + 41) % threads];
            status |= cudaCGSynchronizeGrid(group, 0);
            numbers[rank] = taken;
        }
    }
    atomicOr(statuses, status);
}

int main() {
    const dim3 grid(2, 1, 3), block(8, 5);
    const unsigned threads = 240;
    Device<unsigned> numbers(threads);
    Device<int> statuses(1);
    void* parameters[] = {&numbers.p, &statuses.p};
    CUDA(cudaLaunchCooperativeKernel(pass_on, grid, block, parameters));
    std::vector<unsigned> wanted(threads);
    for (unsigned rank = 0; rank < threads; ++rank) wanted[rank] = (rank + 41 * kRounds) % threads + 11000;
    same("numbers", numbers.get(), wanted);
    EXPECT(statuses.get()[0] == cudaSuccess);

    pass_on<<<grid, block>>>(numbers.p, statuses.p);
    EXPECT(statuses.get()[0] == cudaErrorUnknown);
    return finish();
}
