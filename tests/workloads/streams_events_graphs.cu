// Asynchronous work: streams joined by events, host callbacks, stream-ordered allocation, several
// host threads, and graphs both captured (and updated, as llama.cpp does) and built by hand.
#include <thread>

#include "check.h"

constexpr int N = 4096, BYTES = N * sizeof(unsigned);

__global__ void affine(unsigned* data, unsigned a, unsigned b) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    data[i] = data[i] * a + b;
}
__global__ void add(unsigned* to, const unsigned* from) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    to[i] += from[i];
}
void increment_on_host(void* data) {
    for (int i = 0; i < N; ++i) ++((unsigned*)data)[i];
}

int main() {
    auto want = random_ints<unsigned>(N, 0, 1000);
    unsigned* pinned;
    CUDA(cudaMallocHost(&pinned, BYTES));
    std::copy(want.begin(), want.end(), pinned);
    auto on_host = [&] { return std::vector<unsigned>(pinned, pinned + N); };
    Device<unsigned> x(N), y(N);
    SYNC();
    int least, greatest;
    cudaStream_t first, second;
    cudaEvent_t start, stop, fork, join;
    CUDA(cudaDeviceGetStreamPriorityRange(&least, &greatest));
    CUDA(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
    CUDA(cudaStreamCreateWithPriority(&second, cudaStreamNonBlocking, greatest));
    for (auto e : {&start, &stop}) CUDA(cudaEventCreate(e));
    for (auto e : {&fork, &join}) CUDA(cudaEventCreateWithFlags(e, cudaEventDisableTiming));

    // pinned = (pinned * a + 1) + (pinned * 5 + 2) + 1, with the two products on different streams.
    auto enqueue = [&](unsigned a) {
        CUDA(cudaMemcpyAsync(x.p, pinned, BYTES, cudaMemcpyHostToDevice, first));
        CUDA(cudaMemcpyAsync(y.p, x.p, BYTES, cudaMemcpyDeviceToDevice, first));
        CUDA(cudaEventRecord(fork, first));
        CUDA(cudaStreamWaitEvent(second, fork));
        affine<<<N / 256, 256, 0, first>>>(x.p, a, 1);
        affine<<<N / 256, 256, 0, second>>>(y.p, 5, 2);
        CUDA(cudaEventRecord(join, second));
        CUDA(cudaStreamWaitEvent(first, join));
        add<<<N / 256, 256, 0, first>>>(x.p, y.p);
        CUDA(cudaMemcpyAsync(pinned, x.p, BYTES, cudaMemcpyDeviceToHost, first));
        CUDA(cudaLaunchHostFunc(first, increment_on_host, pinned));
    };
    auto expect_round = [&](unsigned a) {
        for (unsigned& v : want) v = v * (a + 5) + 4;
    };

    CUDA(cudaEventRecord(start, first));
    for (unsigned a = 1; a <= 8; ++a) enqueue(a), expect_round(a);
    CUDA(cudaEventRecord(stop, first));
    CUDA(cudaEventSynchronize(stop));
    same("streams", on_host(), want);
    float ms = -1;
    CUDA(cudaEventElapsedTime(&ms, start, stop));
    EXPECT(ms > 0 && cudaEventQuery(stop) == cudaSuccess);

    cudaGraph_t graph;
    cudaGraphExec_t exec = nullptr;
    for (unsigned a : {2, 6}) {
        CUDA(cudaStreamBeginCapture(first, cudaStreamCaptureModeRelaxed));
        enqueue(a);
        CUDA(cudaStreamEndCapture(first, &graph));
        size_t nodes;
        CUDA(cudaGraphGetNodes(graph, nullptr, &nodes));
        EXPECT(nodes == 7);
        cudaGraphExecUpdateResultInfo info;
        CUDA(exec ? cudaGraphExecUpdate(exec, graph, &info) : cudaGraphInstantiate(&exec, graph));
        CUDA(cudaGraphDestroy(graph));
        for (int i = 0; i < 3; ++i) {
            CUDA(cudaGraphLaunch(exec, first));
            expect_round(a);
        }
        CUDA(cudaStreamSynchronize(first));
        same("captured graph", on_host(), want);
    }
    CUDA(cudaGraphExecDestroy(exec));

    unsigned a = 3, b = 4;
    void* args[] = {&x.p, &a, &b};
    cudaMemsetParams fill{x.p, 0, 10, 4, N, 1};
    cudaKernelNodeParams kernel{(void*)affine, N / 128, 128, 0, args, nullptr};
    cudaGraphNode_t fill_node, kernel_node;
    CUDA(cudaGraphCreate(&graph, 0));
    CUDA(cudaGraphAddMemsetNode(&fill_node, graph, nullptr, 0, &fill));
    CUDA(cudaGraphAddKernelNode(&kernel_node, graph, &fill_node, 1, &kernel));
    CUDA(cudaGraphInstantiate(&exec, graph));
    a = 7;  // the graph has its own copy of the arguments
    CUDA(cudaGraphLaunch(exec, 0));
    same("explicit graph", x.get(), std::vector<unsigned>(N, 34));
    CUDA(cudaGraphExecKernelNodeSetParams(exec, kernel_node, &kernel));
    CUDA(cudaGraphLaunch(exec, 0));
    same("changed node", x.get(), std::vector<unsigned>(N, 74));

    std::vector<std::vector<unsigned>> results(4, std::vector<unsigned>(N));
    std::vector<std::thread> threads;
    for (unsigned t = 0; t < 4; ++t)
        threads.emplace_back([&, t] {
            unsigned* p;
            CUDA(cudaMallocAsync(&p, BYTES, cudaStreamPerThread));
            CUDA(cudaMemsetAsync(p, 0, BYTES, cudaStreamPerThread));
            for (int i = 0; i < 20; ++i) affine<<<N / 256, 256, 0, cudaStreamPerThread>>>(p, 1, t + 1);
            CUDA(cudaMemcpyAsync(results[t].data(), p, BYTES, cudaMemcpyDeviceToHost, cudaStreamPerThread));
            CUDA(cudaFreeAsync(p, cudaStreamPerThread));
            CUDA(cudaStreamSynchronize(cudaStreamPerThread));
        });
    for (auto& t : threads) t.join();
    for (unsigned t = 0; t < 4; ++t) same("host threads", results[t], std::vector<unsigned>(N, 20 * (t + 1)));
    for (auto s : {first, second}) CUDA(cudaStreamDestroy(s));
    CUDA(cudaFreeHost(pinned));
    return finish();
}
