// What the tests of graphs are written with.
#pragma once

#include <chrono>
#include <thread>

#include "tests/libcuda/fixture.h"

namespace zluda::test {

using Nodes = std::vector<CUgraphNode>;

/// The parameters of a node whose kernel takes (p, v).
struct KernelNode : CUDA_KERNEL_NODE_PARAMS {
    KernelNode(CUfunction function, CUdeviceptr p, uint32_t v)
        : CUDA_KERNEL_NODE_PARAMS{function, 1, 1, 1, 1, 1, 1, 0, pointers}, p(p), v(v) {}
    KernelNode(const KernelNode&) = delete;

    const CUDA_KERNEL_NODE_PARAMS* get() const { return this; }

    CUdeviceptr p;
    uint32_t v;
    void* pointers[2] = {&p, &v};
};

inline CUgraph new_graph() {
    CUgraph graph = nullptr;
    OK(cuGraphCreate(&graph, 0));
    return graph;
}

inline CUgraphNode add_node(CUgraph graph, CUgraphNodeParams parameters, const Nodes& after = {}) {
    CUgraphNode node = nullptr;
    OK(cuGraphAddNode(&node, graph, after.data(), nullptr, after.size(), &parameters));
    return node;
}

inline CUgraphNode add_empty(CUgraph graph, const Nodes& after = {}) {
    CUgraphNode node = nullptr;
    OK(cuGraphAddEmptyNode(&node, graph, after.data(), after.size()));
    return node;
}

inline CUgraphNode add_kernel(CUgraph graph, const KernelNode& kernel, const Nodes& after = {}) {
    CUgraphNode node = nullptr;
    OK(cuGraphAddKernelNode(&node, graph, after.data(), after.size(), &kernel));
    return node;
}

inline Nodes nodes_of(CUgraph graph) {
    size_t count = 0;
    OK(cuGraphGetNodes(graph, nullptr, &count));
    Nodes nodes(count);
    if (count > 0) OK(cuGraphGetNodes(graph, nodes.data(), &count));
    return nodes;
}

inline CUgraphNodeType type_of(CUgraphNode node) {
    CUgraphNodeType type{};
    OK(cuGraphNodeGetType(node, &type));
    return type;
}

inline CUgraphExec instantiate(CUgraph graph, unsigned long long flags = 0) {
    CUgraphExec executable = nullptr;
    OK(cuGraphInstantiate(&executable, graph, flags));
    return executable;
}

inline void run(CUgraphExec executable, CUstream stream = nullptr) {
    OK(cuGraphLaunch(executable, stream));
    OK(cuStreamSynchronize(stream));
}

inline CUgraph end_capture(CUstream stream) {
    CUgraph graph = nullptr;
    OK(cuStreamEndCapture(stream, &graph));
    return graph;
}

inline bool eventually(const std::function<bool()>& condition) {
    for (int tries = 0; tries < 30000 && !condition(); ++tries)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    return condition();
}

/// Its kernels append digits to a number, which spells out what ran and in what order.
class GraphTest : public DriverTest {
protected:
    void SetUp() override {
        DriverTest::SetUp();
        append_ = basic_kernel("append");
        digits_ = device_words({0});
        graph_ = new_graph();
    }

    KernelNode digit(uint32_t value) const { return {append_, digits_, value}; }
    uint32_t digits() const { return read_words(digits_)[0]; }

    CUgraph chain(const Words& values) const {
        const CUgraph graph = new_graph();
        Nodes last;
        for (const uint32_t value : values) last = {add_kernel(graph, digit(value), last)};
        return graph;
    }

    CUfunction append_ = nullptr;
    CUdeviceptr digits_ = 0;
    CUgraph graph_ = nullptr;
    CUgraphNode node_ = nullptr;
};

}  // namespace zluda::test
