// Start-up, devices, contexts, limits, green contexts, logs and faults.
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <sstream>
#include <thread>

#include "tests/libcuda/fixture.h"

namespace zluda::test {
namespace {

using Contexts = DriverTest;

CUcontext current() {
    CUcontext context = nullptr;
    OK(cuCtxGetCurrent(&context));
    return context;
}

size_t limit(CUlimit key) {
    size_t value = 0;
    OK(cuCtxGetLimit(&value, key));
    return value;
}

TEST(StartUp, NothingWorksBeforeInit) {
    in_new_process([] {
        int count = 0;
        FAILS(NOT_INITIALIZED, cuDeviceGetCount(&count));
        OK(cuDriverGetVersion(&count));
        EXPECT_GE(count, 12000);
        FAILS(INVALID_VALUE, cuInit(1));
        OK(cuInit(0));
        OK(cuDeviceGetCount(&count));
        EXPECT_GE(count, 1);
    });
}

TEST(StartUp, AChildOfForkIsRefused) {
    in_new_process([] {
        use_primary_context();
        const CUdeviceptr memory = device_words({5});
        const pid_t child = fork();
        if (child == 0) {
            CUdeviceptr more = 0;
            _exit(cuMemAlloc(&more, 4) == CUDA_ERROR_NOT_INITIALIZED && cuInit(0) == CUDA_ERROR_NOT_INITIALIZED ? 0
                                                                                                                : 1);
        }
        int status = -1;
        waitpid(child, &status, 0);
        EXPECT_EQ(status, 0);
        EXPECT_EQ(read_words(memory), Words{5});
    });
}

TEST(StartUp, AnEarlyExitHandlerFindsTheDriverShutDown) {
    in_new_process(
        [] {
            static CUdeviceptr memory = 0;
            ASSERT_EQ(std::atexit([] { std::fprintf(stderr, "free at exit: %d", cuMemFree(memory)); }), 0);
            use_primary_context();
            memory = device_words({1});
        },
        "free at exit: 4");
}

TEST(StartUp, ErrorsHaveNamesAndDescriptions) {
    const char* text = nullptr;
    OK(cuGetErrorName(CUDA_ERROR_INVALID_PTX, &text));
    EXPECT_STREQ(text, "CUDA_ERROR_INVALID_PTX");
    OK(cuGetErrorString(CUDA_ERROR_CONTEXT_IS_DESTROYED, &text));
    EXPECT_STREQ(text, "context is destroyed");
}

TEST(StartUp, ProcAddressGivesTheRevisionOfAVersion) {
    void* function = nullptr;
    CUdriverProcAddressQueryResult status{};
    OK(cuGetProcAddress("cuCtxSynchronize", &function, 13000, 0, &status));
    EXPECT_EQ(function, reinterpret_cast<void*>(&cuCtxSynchronize_v2));
    OK(cuGetProcAddress("cuCtxSynchronize", &function, 12090, 0, &status));
    EXPECT_EQ(function, reinterpret_cast<void*>(&cuCtxSynchronize));
    OK(cuGetProcAddress("cuMemAllocAsync", &function, 11000, 0, &status));
    EXPECT_EQ(status, CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT);
}

TEST_F(Contexts, DeviceQueriesAgreeWithEachOther) {
    CUdevice device = -1;
    OK(cuDeviceGet(&device, 0));
    char text[256] = {};
    OK(cuDeviceGetName(text, sizeof(text), device));
    EXPECT_STRNE(text, "");
    OK(cuDeviceGetPCIBusId(text, sizeof(text), device));
    device = -1;
    OK(cuDeviceGetByPCIBusId(&device, text));
    EXPECT_EQ(device, 0);

    CUuuid uuid{};
    OK(cuDeviceGetUuid(&uuid, 0));
    EXPECT_NE(std::string(uuid.bytes, 16), std::string(16, '\0'));
    int major = 0;
    int minor = 0;
    OK(cuDeviceComputeCapability(&major, &minor, 0));
    EXPECT_EQ(major, device_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR));
    CUdevprop properties{};
    OK(cuDeviceGetProperties(&properties, 0));
    EXPECT_EQ(properties.sharedMemPerBlock, device_attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK));
    EXPECT_EQ(device_attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
              device_attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) +
                  device_attribute(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK));

    size_t size = 0;
    size_t total = 0;
    OK(cuDeviceTotalMem(&size, 0));
    OK(cuMemGetInfo(nullptr, &total));
    EXPECT_EQ(size, total);
    OK(cuDeviceGetTexture1DLinearMaxWidth(&size, CU_AD_FORMAT_FLOAT, 1, 0));
    EXPECT_GE(size, device_attribute(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH));
}

TEST_F(Contexts, FeaturesThatAreAbsentSaySo) {
    int supported = -1;
    OK(cuDeviceGetExecAffinitySupport(&supported, CU_EXEC_AFFINITY_TYPE_SM_COUNT, 0));
    EXPECT_EQ(supported, 0);
    CUexecAffinityParam affinity{CU_EXEC_AFFINITY_TYPE_SM_COUNT, {{2}}};
    CUctxCreateParams parameters{&affinity, 1, nullptr};
    CUcontext context = nullptr;
    FAILS(UNSUPPORTED_EXEC_AFFINITY, cuCtxCreate(&context, &parameters, 0, 0));

    const CUatomicOperation operation = CU_ATOMIC_OPERATION_FLOAT_ADD;
    unsigned capabilities = 99;
    OK(cuDeviceGetHostAtomicCapabilities(&capabilities, &operation, 1, 0));
    EXPECT_EQ(capabilities, 0);
    FAILS(INVALID_DEVICE, cuDeviceGetP2PAtomicCapabilities(&capabilities, &operation, 1, 0, 0));
    char luid[8];
    FAILS(NOT_SUPPORTED, cuDeviceGetLuid(luid, &capabilities, 0));
}

TEST_F(Contexts, EachThreadHasAStack) {
    CUcontext second = nullptr;
    OK(cuCtxCreate(&second, nullptr, 0, 0));
    OK(cuCtxPushCurrent(context_));
    std::thread([] { EXPECT_EQ(current(), nullptr); }).join();
    CUcontext popped = nullptr;
    OK(cuCtxPopCurrent(&popped));
    EXPECT_EQ(popped, context_);
    EXPECT_EQ(current(), second);
    OK(cuCtxDestroy(second));
    EXPECT_EQ(current(), context_);
    OK(cuCtxSetCurrent(nullptr));
    FAILS(INVALID_CONTEXT, cuCtxSynchronize());
}

TEST_F(Contexts, TheLastDetachDestroys) {
    CUcontext attached = nullptr;
    OK(cuCtxAttach(&attached, 0));
    EXPECT_EQ(attached, context_);
    OK(cuCtxDetach(context_));
    EXPECT_EQ(current(), context_);
    OK(cuCtxDetach(std::exchange(context_, nullptr)));
    EXPECT_EQ(current(), nullptr);
}

TEST_F(Contexts, SettingsAreKept) {
    unsigned number = 0;
    OK(cuCtxSetFlags(CU_CTX_SCHED_BLOCKING_SYNC));
    OK(cuCtxGetFlags(&number));
    EXPECT_EQ(number, CU_CTX_SCHED_BLOCKING_SYNC);
    OK(cuCtxGetApiVersion(context_, &number));
    EXPECT_EQ(number, 3020);
    CUdevice device = -1;
    OK(cuCtxGetDevice(&device));
    EXPECT_EQ(device, 0);

    CUfunc_cache cache{};
    OK(cuCtxSetCacheConfig(CU_FUNC_CACHE_PREFER_L1));
    OK(cuCtxGetCacheConfig(&cache));
    EXPECT_EQ(cache, CU_FUNC_CACHE_PREFER_L1);
    CUsharedconfig banks{};
    OK(cuCtxSetSharedMemConfig(CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE));
    OK(cuCtxGetSharedMemConfig(&banks));
    EXPECT_EQ(banks, CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE);

    OK(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 2001));
    EXPECT_EQ(limit(CU_LIMIT_STACK_SIZE), 2016);
    OK(cuCtxSetLimit(CU_LIMIT_MAX_L2_FETCH_GRANULARITY, 32));
    EXPECT_EQ(limit(CU_LIMIT_MAX_L2_FETCH_GRANULARITY), 32);
    OK(cuCtxSetLimit(CU_LIMIT_MALLOC_HEAP_SIZE, 5000001));
    EXPECT_EQ(limit(CU_LIMIT_MALLOC_HEAP_SIZE), 5046272);
    OK(cuCtxSetLimit(CU_LIMIT_PRINTF_FIFO_SIZE, 1));
    EXPECT_EQ(limit(CU_LIMIT_PRINTF_FIFO_SIZE), 512 * 1024);
    OK(cuCtxResetPersistingL2Cache());
    OK(cuCtxSetCurrent(nullptr));
    FAILS(INVALID_CONTEXT, cuCtxResetPersistingL2Cache());
}

TEST(PrimaryContext, ResetFreesItsMemoryButKeepsItsReferences) {
    in_new_process([] {
        OK(cuInit(0));
        OK(cuDevicePrimaryCtxSetFlags(0, CU_CTX_SCHED_YIELD));
        const CUcontext primary = use_primary_context();
        const CUdeviceptr memory = device_words({1});
        unsigned long long first_id = 0;
        OK(cuCtxGetId(primary, &first_id));
        unsigned flags = 0;
        int is_active = 0;
        OK(cuDevicePrimaryCtxGetState(0, &flags, &is_active));
        EXPECT_EQ(flags, CU_CTX_SCHED_YIELD);
        EXPECT_EQ(is_active, 1);

        OK(cuDevicePrimaryCtxReset(0));
        OK(cuDevicePrimaryCtxGetState(0, &flags, &is_active));
        EXPECT_EQ(flags, 0);
        EXPECT_EQ(is_active, 0);
        CUdevice device = -1;
        OK(cuCtxGetDevice(&device));
        FAILS(INVALID_CONTEXT, cuCtxGetApiVersion(primary, &flags));
        EXPECT_EQ(use_primary_context(), primary);
        unsigned long long second_id = 0;
        OK(cuCtxGetId(primary, &second_id));
        EXPECT_NE(first_id, second_id);
        FAILS(INVALID_VALUE, cuMemFree(memory));
        OK(cuDevicePrimaryCtxRelease(0));
        OK(cuDevicePrimaryCtxRelease(0));
        FAILS(INVALID_CONTEXT, cuDevicePrimaryCtxRelease(0));
    });
}

TEST_F(Contexts, LegacyStreamsOfTwoContextsAreIndependent) {
    CUcontext other = nullptr;
    OK(cuCtxCreate(&other, nullptr, 0, 0));
    const CUdeviceptr memory = device_words({0});
    OK(cuMemsetD32(memory, 1, 1));
    OK(cuCtxSetCurrent(context_));
    {
        const Held held(nullptr);
        OK(cuCtxSetCurrent(other));
        OK(cuMemsetD32(memory, 7, 1));
        OK(cuCtxSynchronize());
        EXPECT_EQ(read_words(memory), Words{7});
    }
    OK(cuCtxDestroy(other));
}

TEST_F(Contexts, WaitEventHoldsUpEveryStream) {
    const CUstream busy = new_stream(CU_STREAM_NON_BLOCKING);
    const CUstream earlier = new_stream(CU_STREAM_NON_BLOCKING);
    const CUevent event = new_event();
    uint32_t* const written = pinned_words({0});
    {
        const Held held(busy);
        OK(cuCtxRecordEvent(context_, event));
        OK(cuCtxWaitEvent(context_, event));
        OK(cuStreamWriteValue32(earlier, address_of(written), 1, 0));
        settle();
        EXPECT_EQ(*written, 0);
    }
    OK(cuCtxSynchronize_v2(context_));
    EXPECT_EQ(*written, 1);
}

TEST_F(Contexts, AGreenContextRunsOnItsPartOfTheDevice) {
    CUdevResource whole{};
    CUdevResource part{};
    CUdevResource rest{};
    unsigned groups = 1;
    OK(cuDeviceGetDevResource(0, &whole, CU_DEV_RESOURCE_TYPE_SM));
    OK(cuDevSmResourceSplitByCount(&part, &groups, &whole, &rest, 0, 1));
    EXPECT_EQ(part.sm.smCount + rest.sm.smCount, whole.sm.smCount);
    CUdevResourceDesc description = nullptr;
    OK(cuDevResourceGenerateDesc(&description, &part, 1));
    CUgreenCtx green = nullptr;
    OK(cuGreenCtxCreate(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
    CUcontext converted = nullptr;
    OK(cuCtxFromGreenCtx(&converted, green));
    OK(cuCtxSetCurrent(converted));

    OK(cuGreenCtxGetDevResource(green, &rest, CU_DEV_RESOURCE_TYPE_SM));
    EXPECT_EQ(rest.sm.smCount, part.sm.smCount);
    OK(cuCtxGetDevResource(converted, &whole, CU_DEV_RESOURCE_TYPE_SM));
    EXPECT_EQ(whole.sm.smCount, part.sm.smCount);
    unsigned long long named_id = 0;
    unsigned long long current_id = 1;
    OK(cuGreenCtxGetId(green, &named_id));
    OK(cuGreenCtxGetId(nullptr, &current_id));
    EXPECT_EQ(named_id, current_id);

    CUstream stream = nullptr;
    OK(cuGreenCtxStreamCreate(&stream, green, CU_STREAM_NON_BLOCKING, 0));
    CUgreenCtx owner = nullptr;
    OK(cuStreamGetGreenCtx(stream, &owner));
    EXPECT_EQ(owner, green);
    const CUfunction append = basic_kernel("append");
    uint32_t* const digits = pinned_words({0});
    const CUevent event = new_event();
    OK(launch(append, address_of(digits), 1, stream));
    OK(cuGreenCtxRecordEvent(green, event));
    OK(cuGreenCtxWaitEvent(green, event));
    OK(launch(append, address_of(digits), 2));
    OK(cuCtxSynchronize());
    EXPECT_EQ(*digits, 12);
    OK(cuCtxSetCurrent(context_));
    OK(cuStreamDestroy(stream));
    OK(cuGreenCtxDestroy(green));
}

TEST_F(Contexts, AffinityIsTheWholeDevice) {
    CUexecAffinityParam affinity{};
    OK(cuCtxGetExecAffinity(&affinity, CU_EXEC_AFFINITY_TYPE_SM_COUNT));
    EXPECT_EQ(affinity.param.smCount.val, device_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
}

TEST_F(Contexts, FailuresReachTheErrorLog) {
    std::string heard;
    const auto listen = [](void* data, CUlogLevel, char* message, size_t length) {
        static_cast<std::string*>(data)->append(message, length);
    };
    CUlogsCallbackHandle listener = nullptr;
    OK(cuLogsRegisterCallback(listen, &heard, &listener));
    CUlogIterator start = 0;
    OK(cuLogsCurrent(&start, 0));
    FAILS(INVALID_VALUE, cuMemAlloc(nullptr, 4));
    EXPECT_NE(heard.find("cuMemAlloc"), std::string::npos) << heard;
    OK(cuLogsUnregisterCallback(listener));

    CUlogIterator position = start;
    char buffer[4096] = {};
    size_t size = sizeof(buffer);
    OK(cuLogsDumpToMemory(&position, buffer, &size, 0));
    EXPECT_NE(std::string(buffer, size).find("cuMemAlloc"), std::string::npos);
    EXPECT_NE(position, start);
    const TemporaryFile file("");
    OK(cuLogsDumpToFile(&start, file.path(), 0));
    std::stringstream written;
    written << std::ifstream(file.path()).rdbuf();
    EXPECT_NE(written.str().find("cuMemAlloc"), std::string::npos);

    heard.clear();
    FAILS(INVALID_VALUE, cuMemAlloc(nullptr, 4));
    EXPECT_EQ(heard, "");
}

TEST(Faults, ATrapPoisonsItsContext) {
    in_new_process([] {
        const CUcontext primary = use_primary_context();
        const CUdeviceptr memory = device_words({1});
        const CUstream stream = new_stream();
        const CUevent event = new_event();
        const CUfunction trap = function_of(load(ptx_module(ptx_kernel("die", "trap;"))), "die");
        bool was_called = false;
        {
            const Held held(nullptr);
            OK(launch(trap, 0, 0));
            OK(cuLaunchHostFunc(nullptr, [](void* flag) { *static_cast<bool*>(flag) = true; }, &was_called));
        }
        FAILS(LAUNCH_FAILED, cuCtxSynchronize());
        EXPECT_FALSE(was_called);
        FAILS(LAUNCH_FAILED, cuMemsetD8(memory, 0, 1));
        FAILS(LAUNCH_FAILED, cuEventQuery(event));
        FAILS(LAUNCH_FAILED, cuEventDestroy(event));
        FAILS(LAUNCH_FAILED, cuStreamDestroy(stream));
        CUdevice device = -1;
        OK(cuCtxGetDevice(&device));
        EXPECT_EQ(current(), primary);
        OK(cuDevicePrimaryCtxReset(0));
    });
}

TEST(Faults, AWildAddressPoisonsItsContext) {
    in_new_process([] {
        use_primary_context();
        OK(launch(basic_kernel("store"), 0x1000, 1));
        FAILS(ILLEGAL_ADDRESS, cuCtxSynchronize());
        FAILS(ILLEGAL_ADDRESS, cuStreamQuery(nullptr));
    });
}

}  // namespace
}  // namespace zluda::test
