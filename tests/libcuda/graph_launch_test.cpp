// Running graphs: order, branches, conditions and memory.
#include <random>

#include "tests/libcuda/graph_fixture.h"

namespace zluda::test {
namespace {

/// `set`: the condition p = v. `count_down`: takes 1 from *p, and sets the condition to what is left.
const std::string kConditionKernels = ptx_module(
    ".extern .func cudaGraphSetConditional(.param .b64 handle, .param .b32 value);\n" +
    ptx_kernel("set",
               "{ .param .b64 a; .param .b32 b; st.param.b64 [a], %p; st.param.b32 [b], %v;"
               "call.uni cudaGraphSetConditional, (a, b); }") +
    ptx_kernel("count_down",
               "ld.global.u32 %r0, [%p]; sub.u32 %r0, %r0, 1; st.global.u32 [%p], %r0; ld.global.u64 %d0, [%p+8];"
               "{ .param .b64 a; .param .b32 b; st.param.b64 [a], %d0; st.param.b32 [b], %r0;"
               "call.uni cudaGraphSetConditional, (a, b); }"));

class LaunchTest : public GraphTest {
protected:
    CUgraphConditionalHandle new_condition(uint32_t value) const {
        CUgraphConditionalHandle condition = 0;
        OK(cuGraphConditionalHandleCreate(&condition, graph_, context_, value, CU_GRAPH_COND_ASSIGN_DEFAULT));
        return condition;
    }

    /// Sets node_, and returns the bodies.
    CUgraph* add_conditional(CUgraph graph, CUgraphConditionalHandle condition, CUgraphConditionalNodeType type,
                             unsigned size, const Nodes& after = {}) {
        CUgraphNodeParams parameters{.type = CU_GRAPH_NODE_TYPE_CONDITIONAL,
                                     .conditional = {condition, type, size, nullptr, context_}};
        OK(cuGraphAddNode(&node_, graph, after.data(), nullptr, after.size(), &parameters));
        return parameters.conditional.phGraph_out;
    }

    /// Sets node_.
    CUdeviceptr add_allocation(size_t size, const Nodes& after = {}) {
        CUDA_MEM_ALLOC_NODE_PARAMS parameters{
            .poolProps = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED, .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}},
            .bytesize = size};
        OK(cuGraphAddMemAllocNode(&node_, graph_, after.data(), after.size(), &parameters));
        return parameters.dptr;
    }

    CUgraphNode add_word_operation(CUstreamBatchMemOpType type, CUdeviceptr address, const Nodes& after = {}) {
        CUstreamBatchMemOpParams item{.waitValue = {type, address, {1}}};
        return add_node(graph_, {.type = CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, .memOp = {context_, 1, &item}}, after);
    }
};

uint64_t graph_memory(CUgraphMem_attribute key) {
    cuuint64_t bytes = 0;
    OK(cuDeviceGetGraphMemAttribute(0, key, &bytes));
    return bytes;
}

TEST_F(LaunchTest, IsInStreamOrderAndBehindItsOwnEarlierLaunches) {
    const CUstream first = new_stream();
    const CUstream second = new_stream();
    const CUgraph graph = chain({2});
    const CUgraphExec executable = instantiate(graph, CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH);
    cuuint64_t flags = 0;
    OK(cuGraphExecGetFlags(executable, &flags));
    EXPECT_EQ(flags, CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH);
    OK(cuGraphUpload(executable, first));
    {
        const Held held(first);
        OK(launch(append_, digits_, 1, first));
        OK(cuGraphLaunch(executable, first));
        OK(cuGraphExecKernelNodeSetParams(executable, nodes_of(graph)[0], digit(3).get()));
        OK(cuGraphLaunch(executable, second));
        OK(launch(append_, digits_, 4, second));
        OK(cuGraphExecDestroy(executable));
        settle();
    }
    EXPECT_EQ(digits(), 1234U);
}

TEST_F(LaunchTest, RandomGraphsKeepTheirEdges) {
    // Each kernel notes when it ran.
    const CUfunction stamp = function_of(
        load(ptx_module(ptx_kernel(
            "stamp", "atom.global.add.u32 %r0, [%p], 1; mad.wide.u32 %d0, %v, 4, %p; st.global.u32 [%d0+4], %r0;"))),
        "stamp");
    std::mt19937 random(1);
    for (int round = 0; round < 10; ++round) {
        constexpr uint32_t kCount = 24;
        const CUdeviceptr times = device_words(Words(kCount + 1));
        const CUgraph graph = new_graph();
        Nodes nodes;
        std::vector<std::pair<uint32_t, uint32_t>> edges;
        for (uint32_t index = 0; index < kCount; ++index) {
            Nodes after;
            for (uint32_t earlier = 0; earlier < index; ++earlier) {
                if (random() % (3 + round) != 0) continue;
                after.push_back(nodes[earlier]);
                edges.emplace_back(earlier, index);
            }
            nodes.push_back(add_kernel(graph, {stamp, times, index}, after));
        }
        const CUgraphExec executable = instantiate(graph);
        OK(cuGraphLaunch(executable, nullptr));
        run(executable);
        const Words stamps = read_words(times, kCount + 1);
        EXPECT_EQ(stamps[0], 2 * kCount);
        for (uint32_t index = 1; index <= kCount; ++index) EXPECT_GE(stamps[index], kCount);
        for (const auto& [from, to] : edges) EXPECT_LT(stamps[from + 1], stamps[to + 1]);
    }
}

TEST_F(LaunchTest, ABranchCanWaitForALaterOne) {
    const CUdeviceptr flag = device_words({0});
    add_kernel(graph_, digit(2), {add_word_operation(CU_STREAM_MEM_OP_WAIT_VALUE_32, flag)});
    add_word_operation(CU_STREAM_MEM_OP_WRITE_VALUE_32, flag, {add_kernel(graph_, digit(1))});
    run(instantiate(graph_));
    EXPECT_EQ(digits(), 12U);
}

TEST_F(LaunchTest, PageableMemoryIsReadAtEachLaunch) {
    uint32_t pageable = 1;
    const CUstream stream = new_stream();
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    OK(cuMemcpyHtoDAsync(digits_, &pageable, 4, stream));
    OK(launch(append_, digits_, 5, stream));
    OK(cuMemcpyDtoHAsync(&pageable, digits_, 4, stream));
    const CUgraphExec executable = instantiate(end_capture(stream));
    OK(cuGraphLaunch(executable, stream));
    run(executable, stream);
    EXPECT_EQ(pageable, 155U);
}

TEST_F(LaunchTest, KernelsChooseTheBodyOfIfAndSwitch) {
    const CUfunction set = function_of(load(kConditionKernels), "set");
    for (const auto type : {CU_GRAPH_COND_TYPE_IF, CU_GRAPH_COND_TYPE_SWITCH}) {
        graph_ = new_graph();
        const CUgraphConditionalHandle condition = new_condition(0);
        const CUgraphNode setter = add_kernel(graph_, {set, condition, 0});
        const CUgraph* bodies = add_conditional(graph_, condition, type, 2, {setter});
        add_kernel(bodies[0], digit(1));
        add_kernel(bodies[1], digit(2));
        const CUgraphExec executable = instantiate(graph_);
        for (const uint32_t value : {0, 1, 2}) {
            OK(cuGraphExecKernelNodeSetParams(executable, setter, KernelNode(set, condition, value).get()));
            OK(cuGraphLaunch(executable, nullptr));
        }
    }
    EXPECT_EQ(digits(), 21112U);
}

TEST_F(LaunchTest, NestedLoopStartsAfreshAtEachLaunch) {
    const CUgraphConditionalHandle again = new_condition(1);
    const CUdeviceptr counter = device_words({3, 0, static_cast<uint32_t>(again), static_cast<uint32_t>(again >> 32)});
    const CUgraph loop = add_conditional(graph_, again, CU_GRAPH_COND_TYPE_WHILE, 1)[0];
    add_kernel(graph_, digit(9), {node_});
    add_kernel(loop, {function_of(load(kConditionKernels), "count_down"), counter, 0});
    add_kernel(add_conditional(loop, new_condition(1), CU_GRAPH_COND_TYPE_IF, 1)[0], digit(1));
    const CUgraphExec executable = instantiate(graph_);
    const CUstream stream = new_stream();
    run(executable, stream);
    OK(cuMemsetD32Async(counter, 2, 1, stream));
    run(executable, stream);
    EXPECT_EQ(digits(), 1119119U);
}

TEST_F(LaunchTest, ConditionsRestrictTheGraph) {
    const CUgraphConditionalHandle condition = new_condition(1);
    CUgraphExec executable = nullptr;
    CUDA_GRAPH_INSTANTIATE_PARAMS details{};
    FAILS(INVALID_VALUE, cuGraphInstantiateWithParams(&executable, graph_, &details));
    EXPECT_EQ(details.result_out, CUDA_GRAPH_INSTANTIATE_CONDITIONAL_HANDLE_UNUSED);
    const CUgraph body = add_conditional(graph_, condition, CU_GRAPH_COND_TYPE_IF, 1)[0];
    CUgraph clone = nullptr;
    FAILS(NOT_SUPPORTED, cuGraphClone(&clone, graph_));
    FAILS(INVALID_VALUE, cuGraphDestroy(body));
    node_ = add_node(body, {.type = CU_GRAPH_NODE_TYPE_HOST, .host = {[](void*) {}}});
    FAILS(INVALID_VALUE, cuGraphInstantiateWithParams(&executable, graph_, &details));
    EXPECT_EQ(details.result_out, CUDA_GRAPH_INSTANTIATE_NODE_OPERATION_NOT_SUPPORTED);
}

TEST_F(LaunchTest, FreedMemoryIsReusedAndTrimmed) {
    const CUdeviceptr first = add_allocation(1 << 20);
    CUDA_MEM_ALLOC_NODE_PARAMS got{};
    OK(cuGraphMemAllocNodeGetParams(node_, &got));
    EXPECT_TRUE(got.dptr == first && got.bytesize == 1 << 20);
    CUgraphNode free = nullptr;
    OK(cuGraphAddMemFreeNode(&free, graph_, &node_, 1, first));
    OK(cuGraphMemFreeNodeGetParams(free, &got.dptr));
    EXPECT_EQ(got.dptr, first);
    FAILS(INVALID_VALUE, cuGraphAddMemFreeNode(&node_, graph_, &free, 1, first));
    EXPECT_EQ(add_allocation(1 << 20, {free}), first);
    add_kernel(graph_, {basic_kernel("store"), first, 6}, {node_});
    FAILS(NOT_SUPPORTED, cuGraphDestroyNode(free));

    const CUgraphExec executable = instantiate(graph_);
    run(executable);
    OK(cuDeviceGraphMemTrim(0));
    EXPECT_EQ(read_words(first), Words{6});
    EXPECT_GE(graph_memory(CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT), 1U << 20);
    FAILS(INVALID_VALUE, cuGraphLaunch(executable, nullptr));
    OK(cuMemFreeAsync(first, nullptr));
    OK(cuCtxSynchronize());
    OK(cuDeviceGraphMemTrim(0));
    EXPECT_EQ(graph_memory(CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT), 0U);
    EXPECT_GE(graph_memory(CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH), 1U << 20);
    cuuint64_t zero = 0;
    OK(cuDeviceSetGraphMemAttribute(0, CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH, &zero));
    EXPECT_EQ(graph_memory(CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH), 0U);
}

TEST_F(LaunchTest, AnotherGraphFreesTheMemory) {
    const CUdeviceptr memory = add_allocation(4);
    add_kernel(graph_, {basic_kernel("store"), memory, 8}, {node_});
    const CUgraph freeing = new_graph();
    OK(cuGraphAddMemFreeNode(&node_, freeing, nullptr, 0, memory));
    const CUgraphExec allocate = instantiate(graph_);
    const CUgraphExec free = instantiate(freeing);
    CUgraphExec second = nullptr;
    FAILS(NOT_SUPPORTED, cuGraphInstantiate(&second, graph_, 0));
    FAILS(INVALID_VALUE, cuGraphLaunch(free, nullptr));
    run(allocate);
    run(free);
    FAILS(INVALID_VALUE, cuMemFree(memory));
    run(allocate);
    OK(cuGraphExecDestroy(allocate));
    OK(cuGraphDestroy(graph_));
    EXPECT_EQ(read_words(memory), Words{8});
    OK(cuMemFree(memory));
}

TEST_F(LaunchTest, NodesOfAnotherContext) {
    CUcontext other = nullptr;
    OK(cuCtxCreate(&other, nullptr, 0, 0));
    uint32_t* const shared = pinned_words({0});
    node_ = add_kernel(graph_, {basic_kernel("append"), address_of(shared), 1});
    OK(cuCtxPopCurrent(nullptr));
    add_kernel(graph_, {append_, address_of(shared), 2}, {node_});
    run(instantiate(graph_));
    EXPECT_EQ(*shared, 12U);
    OK(cuCtxDestroy(other));
}

}  // namespace
}  // namespace zluda::test
