// Streams, events, host functions and memory operations.
#include <random>
#include <thread>

#include "tests/libcuda/fixture.h"

namespace zluda::test {
namespace {

using Streams = DriverTest;
using Events = DriverTest;

TEST_F(Streams, TellWhatTheyWereMadeWith) {
    int least = -1;
    int greatest = 0;
    OK(cuCtxGetStreamPriorityRange(&least, &greatest));
    CUstream stream = nullptr;
    OK(cuStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, -100));
    int priority = 0;
    OK(cuStreamGetPriority(stream, &priority));
    EXPECT_EQ(priority, greatest);
    EXPECT_LT(greatest, least);
    unsigned flags = 0;
    OK(cuStreamGetFlags(stream, &flags));
    EXPECT_EQ(flags, CU_STREAM_NON_BLOCKING);
    CUdevice device = -1;
    OK(cuStreamGetDevice(stream, &device));
    EXPECT_EQ(device, 0);
    CUcontext context = nullptr;
    OK(cuStreamGetCtx(stream, &context));
    EXPECT_EQ(context, context_);
    CUgreenCtx green = nullptr;
    OK(cuStreamGetCtx_v2(nullptr, &context, &green));
    EXPECT_EQ(green, nullptr);
    EXPECT_EQ(context, context_);
}

TEST_F(Streams, AttributesCanBeCopied) {
    const CUstream first = new_stream();
    const CUstream second = new_stream();
    CUstreamAttrValue value{};
    value.syncPolicy = CU_SYNC_POLICY_SPIN;
    OK(cuStreamSetAttribute(first, CU_STREAM_ATTRIBUTE_SYNCHRONIZATION_POLICY, &value));
    OK(cuStreamCopyAttributes(second, first));
    value = {};
    OK(cuStreamGetAttribute(second, CU_STREAM_ATTRIBUTE_SYNCHRONIZATION_POLICY, &value));
    EXPECT_EQ(value.syncPolicy, CU_SYNC_POLICY_SPIN);
}

TEST_F(Streams, EachThreadHasItsOwn) {
    const auto identify = [&](unsigned long long* id) {
        OK(cuCtxSetCurrent(context_));
        OK(cuStreamGetId(CU_STREAM_PER_THREAD, id));
    };
    unsigned long long ids[3] = {};
    identify(&ids[0]);
    std::thread(identify, &ids[1]).join();
    identify(&ids[2]);
    EXPECT_NE(ids[0], ids[1]);
    EXPECT_EQ(ids[0], ids[2]);
}

// The legacy stream comes between any two others, so it alone keeps the launches in order.
TEST_F(Streams, TheLegacyStreamOrdersAllBlockingOnes) {
    const CUfunction append = basic_kernel("append");
    const CUdeviceptr digits = device_words({0});
    const CUstream streams[] = {new_stream(), new_stream(), CU_STREAM_PER_THREAD};
    OK(launch(append, digits, 0));
    std::mt19937 random(1);
    uint32_t expected = 0;
    for (int round = 0; round < 20; ++round) {
        {
            const Held held(nullptr);
            for (int step = 0; step < 9; ++step) {
                const uint32_t digit = random() % 10;
                OK(launch(append, digits, digit, (round + step) % 2 == 0 ? nullptr : streams[random() % 3]));
                expected = expected * 10 + digit;
            }
        }
        ASSERT_EQ(read_words(digits), Words{expected}) << "round " << round;
    }
}

TEST_F(Streams, ADestroyedStreamFinishesItsWork) {
    const CUfunction append = basic_kernel("append");
    const CUdeviceptr digits = device_words({0});
    OK(launch(append, digits, 1));
    const CUstream stream = new_stream();
    const CUevent done = new_event();
    {
        const Held held(stream);
        OK(launch(append, digits, 2, stream));
        OK(cuEventRecord(done, stream));
        OK(cuStreamDestroy(stream));
        FAILS(NOT_READY, cuStreamQuery(nullptr));
        OK(launch(append, digits, 3));
        FAILS(NOT_READY, cuEventQuery(done));
    }
    EXPECT_EQ(read_words(digits), Words{123});
    OK(cuEventQuery(done));
}

TEST_F(Streams, HostFunctionsRunInOrder) {
    std::string order;
    const auto first = [](void* data) { *static_cast<std::string*>(data) += "first "; };
    const auto second = [](CUstream, CUresult status, void* data) {
        *static_cast<std::string*>(data) += status == CUDA_SUCCESS ? "second" : "failure";
    };
    const CUstream stream = new_stream();
    OK(cuLaunchHostFunc(stream, first, &order));
    OK(cuStreamAddCallback(stream, second, &order, 0));
    OK(cuStreamSynchronize(stream));
    EXPECT_EQ(order, "first second");
}

TEST_F(Streams, WaitForValuesThatTheHostWrites) {
    volatile uint32_t* const words = pinned_words(Words(8));
    const CUdeviceptr base = address_of(const_cast<uint32_t*>(words));
    const CUstream stream = new_stream();
    OK(cuStreamWaitValue32(stream, base, 5, CU_STREAM_WAIT_VALUE_GEQ));
    OK(cuStreamWriteValue64(stream, base + 8, 0x2'0000'0001, 0));
    OK(cuStreamWaitValue64(stream, base + 8, 0x2'0000'0000, CU_STREAM_WAIT_VALUE_AND));
    OK(cuStreamWriteValue32(stream, base + 16, 3, 0));
    CUstreamBatchMemOpParams batch[2] = {};
    batch[0].memoryBarrier = {CU_STREAM_MEM_OP_BARRIER, CU_STREAM_MEMORY_BARRIER_TYPE_SYS};
    batch[1].writeValue = {.operation = CU_STREAM_MEM_OP_WRITE_VALUE_32, .address = base + 20, .value = 4};
    OK(cuStreamBatchMemOp(stream, 2, batch, 0));
    settle();
    FAILS(NOT_READY, cuStreamQuery(stream));
    words[0] = 6;
    OK(cuStreamSynchronize(stream));
    EXPECT_EQ(read_words(base, 6), (Words{6, 0, 1, 2, 3, 4}));
}

TEST_F(Events, OrderStreamsAndMeasureTime) {
    const CUstream first = new_stream();
    const CUstream second = new_stream();
    const CUevent start = new_event();
    const CUevent middle = new_event(CU_EVENT_DISABLE_TIMING);
    const CUevent end = new_event(CU_EVENT_BLOCKING_SYNC);
    float milliseconds = 0;
    OK(cuEventRecord(start, first));
    OK(cuEventSynchronize(start));
    {
        const Held held(first);
        OK(cuEventRecordWithFlags(middle, first, CU_EVENT_RECORD_DEFAULT));
        OK(cuStreamWaitEvent(second, middle, 0));
        OK(cuEventRecord(end, second));
        settle();
        FAILS(NOT_READY, cuEventElapsedTime(&milliseconds, start, end));
    }
    OK(cuEventSynchronize(end));
    OK(cuEventElapsedTime(&milliseconds, start, end));
    EXPECT_GE(milliseconds, 40);
    OK(cuEventDestroy(middle));
}

TEST_F(Events, ExternalOnesNeedACapture) {
    const CUevent event = new_event();
    FAILS(ILLEGAL_STATE, cuEventRecordWithFlags(event, new_stream(), CU_EVENT_RECORD_EXTERNAL));
    FAILS(ILLEGAL_STATE, cuStreamWaitEvent(new_stream(), event, CU_EVENT_WAIT_EXTERNAL));
}

TEST_F(Events, CanBeRecordedWhileAnotherThreadWaitsForThem) {
    const CUstream busy = new_stream();
    const CUevent event = new_event();
    std::thread waiter;
    {
        const Held held(busy);
        OK(cuEventRecord(event, busy));
        waiter = std::thread([&] { OK(cuEventSynchronize(event)); });
        settle();
        FAILS(NOT_READY, cuEventQuery(event));
        OK(cuStreamWaitEvent(new_stream(), event, 0));
    }
    waiter.join();
}

}  // namespace
}  // namespace zluda::test
