// Stream capture.
#include "tests/libcuda/graph_fixture.h"

namespace zluda::test {
namespace {

using CaptureTest = GraphTest;

CUstream capturing(CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL) {
    const CUstream stream = new_stream();
    OK(cuStreamBeginCapture(stream, mode));
    return stream;
}

CUstreamCaptureStatus status_of(CUstream stream) {
    CUstreamCaptureStatus status{};
    OK(cuStreamIsCapturing(stream, &status));
    return status;
}

CUevent recorded_in(CUstream stream) {
    const CUevent event = new_event();
    OK(cuEventRecord(event, stream));
    return event;
}

TEST_F(CaptureTest, ForkAndJoin) {
    const CUstream branch = new_stream();
    const CUstream stream = capturing();
    OK(launch(append_, digits_, 1, stream));
    OK(cuStreamWaitEvent(branch, recorded_in(stream), 0));
    EXPECT_EQ(status_of(branch), CU_STREAM_CAPTURE_STATUS_ACTIVE);
    OK(launch(append_, digits_, 2, branch));
    const CUevent joined = recorded_in(branch);
    OK(cuStreamWaitEvent(stream, joined, 0));
    OK(launch(append_, digits_, 3, stream));
    const CUgraphExec executable = instantiate(end_capture(stream));
    EXPECT_EQ(status_of(branch), CU_STREAM_CAPTURE_STATUS_NONE);
    EXPECT_EQ(digits(), 0U);
    run(executable);
    EXPECT_EQ(digits(), 123U);
    FAILS(INVALID_VALUE, cuEventQuery(joined));
    OK(cuEventRecord(joined, stream));
    OK(cuEventSynchronize(joined));
}

TEST_F(CaptureTest, WrongEnds) {
    const CUstream branch = new_stream();
    const CUstream stream = capturing();
    OK(cuStreamWaitEvent(branch, recorded_in(stream), 0));
    OK(launch(append_, digits_, 1, branch));
    FAILS(STREAM_CAPTURE_UNJOINED, cuStreamEndCapture(stream, &graph_));
    EXPECT_EQ(graph_, nullptr);
    FAILS(ILLEGAL_STATE, cuStreamEndCapture(stream, &graph_));

    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    OK(cuStreamWaitEvent(branch, recorded_in(stream), 0));
    FAILS(STREAM_CAPTURE_UNMATCHED, cuStreamEndCapture(branch, &graph_));
    FAILS(STREAM_CAPTURE_INVALIDATED, cuStreamEndCapture(stream, &graph_));

    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    std::thread([&] { FAILS(STREAM_CAPTURE_WRONG_THREAD, cuStreamEndCapture(stream, &graph_)); }).join();
    EXPECT_EQ(status_of(stream), CU_STREAM_CAPTURE_STATUS_NONE);
}

TEST_F(CaptureTest, WhatAGraphCannotHoldEndsIt) {
    const CUgraphExec executable = instantiate(chain({1}));
    const CUevent outside = recorded_in(new_stream());
    const std::pair<CUresult, std::function<CUresult(CUstream)>> mistakes[] = {
        {CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, [](CUstream stream) { return cuStreamSynchronize(stream); }},
        {CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, [&](CUstream stream) { return cuGraphLaunch(executable, stream); }},
        {CUDA_ERROR_CAPTURED_EVENT, [](CUstream stream) { return cuEventQuery(recorded_in(stream)); }},
        {CUDA_ERROR_STREAM_CAPTURE_ISOLATION, [&](CUstream stream) { return cuStreamWaitEvent(stream, outside, 0); }},
        {CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, [&](CUstream) { return launch(append_, digits_, 1); }},
        {CUDA_ERROR_INVALID_VALUE, [&](CUstream stream) { return launch(append_, digits_, 1, stream, {.grid = 0}); }}};
    for (const auto& [error, mistake] : mistakes) {
        const CUstream stream = capturing(CU_STREAM_CAPTURE_MODE_RELAXED);
        EXPECT_EQ(mistake(stream), error);
        EXPECT_EQ(status_of(stream), CU_STREAM_CAPTURE_STATUS_INVALIDATED) << error;
        FAILS(STREAM_CAPTURE_INVALIDATED, cuStreamEndCapture(stream, &graph_));
    }
}

TEST_F(CaptureTest, ModesDecideWhoMayAllocate) {
    const auto allocate = [&] {
        CUdeviceptr memory = 0;
        OK(cuCtxSetCurrent(context_));
        return cuMemAlloc(&memory, 4);
    };
    CUstream stream = capturing(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
    std::thread([&] { EXPECT_EQ(allocate(), CUDA_SUCCESS); }).join();
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    OK(cuThreadExchangeStreamCaptureMode(&mode));
    EXPECT_EQ(mode, CU_STREAM_CAPTURE_MODE_GLOBAL);
    OK(allocate());
    OK(cuThreadExchangeStreamCaptureMode(&mode));
    FAILS(STREAM_CAPTURE_UNSUPPORTED, allocate());
    FAILS(STREAM_CAPTURE_INVALIDATED, cuStreamEndCapture(stream, &graph_));

    stream = capturing();
    std::thread([&] { FAILS(STREAM_CAPTURE_UNSUPPORTED, allocate()); }).join();
    FAILS(STREAM_CAPTURE_INVALIDATED, cuStreamEndCapture(stream, &graph_));
}

TEST_F(CaptureTest, IntoAGraphWithNodesAddedByHand) {
    const CUstream stream = new_stream();
    node_ = add_kernel(graph_, digit(1));
    OK(cuStreamBeginCaptureToGraph(stream, graph_, &node_, nullptr, 1, CU_STREAM_CAPTURE_MODE_GLOBAL));
    OK(launch(append_, digits_, 2, stream));
    CUstreamCaptureStatus status{};
    CUgraph growing = nullptr;
    const CUgraphNode* frontier = nullptr;
    size_t count = 0;
    OK(cuStreamGetCaptureInfo(stream, &status, nullptr, &growing, &frontier, nullptr, &count));
    EXPECT_TRUE(growing == graph_ && count == 1);
    node_ = add_kernel(graph_, digit(3), {frontier[0]});
    OK(cuStreamUpdateCaptureDependencies(stream, &node_, nullptr, 1, CU_STREAM_SET_CAPTURE_DEPENDENCIES));
    OK(launch(append_, digits_, 4, stream));
    FAILS(ILLEGAL_STATE, cuGraphDestroy(graph_));
    run(instantiate(end_capture(stream)));
    EXPECT_EQ(digits(), 1234U);
}

TEST_F(CaptureTest, AllocationsAndExternalEventsBecomeNodes) {
    const CUevent event = new_event();
    const CUstream stream = capturing();
    CUdeviceptr scratch = 0;
    OK(cuStreamWaitEvent(stream, event, CU_EVENT_WAIT_EXTERNAL));
    OK(cuMemAllocAsync(&scratch, 4, stream));
    OK(cuMemsetD32Async(scratch, 7, 1, stream));
    OK(cuMemcpyDtoDAsync(digits_, scratch, 4, stream));
    OK(cuMemFreeAsync(scratch, stream));
    OK(cuEventRecordWithFlags(event, stream, CU_EVENT_RECORD_EXTERNAL));
    graph_ = end_capture(stream);
    std::vector<CUgraphNodeType> types;
    for (const CUgraphNode node : nodes_of(graph_)) types.push_back(type_of(node));
    EXPECT_EQ(types,
              (std::vector{CU_GRAPH_NODE_TYPE_WAIT_EVENT, CU_GRAPH_NODE_TYPE_MEM_ALLOC, CU_GRAPH_NODE_TYPE_MEMSET,
                           CU_GRAPH_NODE_TYPE_MEMCPY, CU_GRAPH_NODE_TYPE_MEM_FREE, CU_GRAPH_NODE_TYPE_EVENT_RECORD}));
    const CUgraphExec executable = instantiate(graph_);
    run(executable);
    EXPECT_EQ(digits(), 7U);
    OK(cuGraphDestroy(graph_));
    OK(cuGraphExecDestroy(executable));
}

TEST_F(CaptureTest, ManyThreadsCaptureLaunchAndAllocate) {
    constexpr int kThreads = 8;
    constexpr uint32_t kRounds = 10;
    const CUfunction count = basic_kernel("count");
    const auto work = [&] {
        OK(cuCtxSetCurrent(context_));
        for (uint32_t round = 0; round < kRounds; ++round) {
            const CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
            const CUstream branch = new_stream(CU_STREAM_NON_BLOCKING);
            CUdeviceptr pooled = 0;
            CUdeviceptr scratch = 0;
            OK(cuMemAllocAsync(&pooled, 4096 << round, stream));
            OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
            OK(cuStreamWaitEvent(branch, recorded_in(stream), 0));
            OK(launch(count, digits_, 1, branch));
            OK(cuMemAllocAsync(&scratch, 4, stream));
            OK(cuMemcpyHtoDAsync(scratch, &round, 4, stream));
            OK(cuMemcpyDtoDAsync(pooled, scratch, 4, stream));
            OK(cuMemFreeAsync(scratch, stream));
            OK(cuStreamWaitEvent(stream, recorded_in(branch), 0));
            const CUgraph graph = end_capture(stream);
            const CUgraphExec executable = instantiate(graph);
            OK(cuGraphDestroy(graph));
            OK(cuGraphLaunch(executable, stream));
            OK(cuGraphExecDestroy(executable));
            uint32_t result = 0;
            OK(cuMemcpyDtoHAsync(&result, pooled, 4, stream));
            OK(cuMemFreeAsync(pooled, stream));
            OK(cuStreamSynchronize(stream));
            EXPECT_EQ(result, round);
            OK(cuStreamDestroy(stream));
            OK(cuStreamDestroy(branch));
        }
    };
    {
        std::vector<std::jthread> threads(kThreads);
        for (std::jthread& thread : threads) thread = std::jthread([&] { EXPECT_NO_THROW(work()); });
    }
    EXPECT_EQ(digits(), kThreads * kRounds);
}

}  // namespace
}  // namespace zluda::test
