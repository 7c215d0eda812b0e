// Modules, libraries, the linker, functions, occupancy and launches.
#include <cstring>
#include <set>

#include "tests/libcuda/fixture.h"

namespace zluda::test {
namespace {

using Modules = DriverTest;
using Launches = DriverTest;

const std::string kVariables = ptx_module(
    ".visible .global .align 4 .u32 counter = 7;\n"
    ".visible .global .align 256 .u64 pointer = generic(counter);\n"
    ".visible .const .align 4 .u32 table[2] = {10, 20};\n"
    ".visible .global .attribute(.managed) .align 4 .u32 visits = 100;\n" +
    ptx_kernel("add",
               "ld.global.u64 %d0, [pointer]; ld.u32 %r0, [%d0]; add.u32 %r0, %r0, %v; st.u32 [%d0], %r0;"
               "red.global.add.u32 [visits], 1;") +
    ptx_kernel(
        "get",
        "ld.global.u32 %r0, [counter]; ld.const.u32 %r1, [table+4]; add.u32 %r0, %r0, %r1; st.global.u32 [%p], %r0;"));

const std::string kCaller = ptx_module(
    ".extern .func (.param .b32 result) twice(.param .b32 x);\n" +
    ptx_kernel(
        "call",
        "{ .param .b32 a; .param .b32 r; st.param.b32 [a], %v; call.uni (r), twice, (a); ld.param.b32 %r0, [r]; }"
        "st.global.u32 [%p], %r0;"));
const std::string kCallee = ptx_module(
    ".visible .func (.param .b32 result) twice(.param .b32 x)\n"
    "{ .reg .b32 %r; ld.param.b32 %r, [x]; add.u32 %r, %r, %r; st.param.b32 [result], %r; ret; }");

// Stores v at byte v of dynamic shared memory, and gives it back.
const std::string kDynamicShared =
    ptx_module(".extern .shared .align 4 .b8 dynamic[];\n" +
               ptx_kernel("bounce",
                          "mov.u32 %r0, dynamic; add.u32 %r0, %r0, %v; st.volatile.shared.u32 [%r0], %v;"
                          "ld.volatile.shared.u32 %r1, [%r0]; st.global.u32 [%p], %r1;"));

Words result_of(CUfunction function, uint32_t v = 0, Shape shape = {}) {
    const CUdeviceptr result = device_words({0});
    OK(launch(function, result, v, nullptr, shape));
    return read_words(result);
}

CUlibrary load_library(const std::string& image) {
    CUlibrary library = nullptr;
    OK(cuLibraryLoadData(&library, image.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
    return library;
}

CUkernel kernel_of(CUlibrary library, const char* name) {
    CUkernel kernel = nullptr;
    OK(cuLibraryGetKernel(&kernel, library, name));
    return kernel;
}

int attribute_of(CUfunction function, CUfunction_attribute key) {
    int value = -99;
    OK(cuFuncGetAttribute(&value, key, function));
    return value;
}

/// One uncompressed entry of PTX for sm_86.
std::string fatbin_of(std::string ptx) {
    ptx.resize(ptx.size() / 8 * 8 + 8);
    const uint64_t words[] = {0x0010'0001'BA55ED50,
                              80 + ptx.size(),
                              0x50'0101'0001,
                              ptx.size(),
                              64ULL << 32,
                              86ULL << 32 | 8 << 16,
                              0,
                              0x11,
                              0,
                              0,
                              72,
                              0};
    return std::string(reinterpret_cast<const char*>(words), sizeof(words)) + ptx;
}

TEST_F(Modules, KernelsShareTheirModulesVariables) {
    const CUmodule module = load(kVariables);
    OK(launch(function_of(module, "add"), 0, 5));
    EXPECT_EQ(result_of(function_of(module, "get")), Words{32});
    EXPECT_EQ(result_of(function_of(load(kVariables), "get")), Words{27});

    CUdeviceptr address = 0;
    size_t size = 0;
    OK(cuModuleGetGlobal(&address, &size, module, "pointer"));
    EXPECT_EQ(address % 256, 0);
    OK(cuModuleGetGlobal(&address, &size, module, "table"));
    EXPECT_EQ(read_words(address, size / 4), (Words{10, 20}));
    OK(cuModuleUnload(module));
    FAILS(INVALID_VALUE, cuMemsetD8(address, 0, 1));
}

TEST_F(Modules, LoadFromFilesAndFatBinaries) {
    CUmodule module = nullptr;
    OK(cuModuleLoad(&module, TemporaryFile(kBasicKernels).path()));
    EXPECT_EQ(result_of(function_of(module, "store"), 3), Words{3});
    OK(cuModuleLoadFatBinary(&module, fatbin_of(kBasicKernels).data()));
    EXPECT_EQ(result_of(function_of(module, "store"), 4), Words{4});
    CUlibrary library = nullptr;
    OK(cuLibraryLoadFromFile(&library, TemporaryFile(fatbin_of(kBasicKernels)).path(), nullptr, nullptr, 0, nullptr,
                             nullptr, 0));
    EXPECT_EQ(result_of(reinterpret_cast<CUfunction>(kernel_of(library, "store")), 5), Words{5});
    OK(cuLibraryUnload(library));
    CUmoduleLoadingMode mode{};
    OK(cuModuleGetLoadingMode(&mode));
    EXPECT_EQ(mode, CU_MODULE_LAZY_LOADING);
}

TEST_F(Modules, TheErrorLogNamesTheLine) {
    char log[1024] = {};
    CUjit_option keys[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void* values[] = {log, reinterpret_cast<void*>(sizeof(log))};
    CUmodule module = nullptr;
    const std::string broken = ptx_module(std::string(40, '\n') + ".entry k() { bra nowhere; }");
    FAILS(INVALID_PTX, cuModuleLoadDataEx(&module, broken.c_str(), 2, keys, values));
    EXPECT_NE(std::strstr(log, "44"), nullptr) << log;
}

TEST_F(Modules, EnumerationFindsEveryKernelWithoutLoadingIt) {
    const CUmodule module = load(kBasicKernels);
    unsigned count = 0;
    OK(cuModuleGetFunctionCount(&count, module));
    std::vector<CUfunction> functions(count);
    OK(cuModuleEnumerateFunctions(functions.data(), count, module));
    std::set<std::string> names;
    for (const CUfunction function : functions) {
        CUfunctionLoadingState state{};
        OK(cuFuncIsLoaded(&state, function));
        EXPECT_EQ(state, CU_FUNCTION_LOADING_STATE_UNLOADED);
        OK(cuFuncLoad(function));
        OK(cuFuncIsLoaded(&state, function));
        EXPECT_EQ(state, CU_FUNCTION_LOADING_STATE_LOADED);
        const char* name = nullptr;
        OK(cuFuncGetName(&name, function));
        names.insert(name);
    }
    EXPECT_EQ(names, (std::set<std::string>{"append", "count", "store"}));
}

TEST_F(Modules, ALibrarysHandlesLeadToEachOther) {
    const CUlibrary library = load_library(kBasicKernels);
    unsigned count = 0;
    OK(cuLibraryGetKernelCount(&count, library));
    ASSERT_EQ(count, 3);
    CUkernel kernels[3] = {};
    OK(cuLibraryEnumerateKernels(kernels, 3, library));
    const char* name = nullptr;
    OK(cuKernelGetName(&name, kernels[1]));
    EXPECT_EQ(kernel_of(library, name), kernels[1]);
    CUlibrary owner = nullptr;
    OK(cuKernelGetLibrary(&owner, kernels[1]));
    EXPECT_EQ(owner, library);

    CUfunction function = nullptr;
    CUmodule of_library = nullptr;
    CUmodule of_function = nullptr;
    OK(cuKernelGetFunction(&function, kernels[1]));
    OK(cuLibraryGetModule(&of_library, library));
    OK(cuFuncGetModule(&of_function, function));
    EXPECT_EQ(of_library, of_function);

    size_t offset = 0;
    size_t size = 0;
    OK(cuKernelGetParamInfo(kernels[1], 1, &offset, &size));
    EXPECT_EQ(std::pair(offset, size), std::pair(8UL, 4UL));
    OK(cuFuncGetParamInfo(function, 0, &offset, &size));
    EXPECT_EQ(std::pair(offset, size), std::pair(0UL, 8UL));
    OK(cuLibraryUnload(library));
}

TEST_F(Modules, ALibraryOutlivesAContextAndKeepsItsManagedVariables) {
    const CUlibrary library = load_library(kVariables);
    const auto add = reinterpret_cast<CUfunction>(kernel_of(library, "add"));
    CUdeviceptr address = 0;
    OK(launch(add, 0, 1));
    OK(cuCtxSynchronize());
    for (int round = 0; round < 2; ++round) {
        CUcontext other = nullptr;
        OK(cuCtxCreate(&other, nullptr, 0, 0));
        OK(launch(add, 0, 2));
        OK(cuLibraryGetGlobal(&address, nullptr, library, "counter"));
        EXPECT_EQ(read_words(address), Words{9});
        OK(cuCtxDestroy(other));
    }
    OK(cuCtxSetCurrent(nullptr));
    OK(cuLibraryGetManaged(&address, nullptr, library, "visits"));
    EXPECT_EQ(*reinterpret_cast<uint32_t*>(address), 103);
    OK(cuLibraryUnload(library));
}

TEST_F(Modules, TheLinkerJoinsDataAndFiles) {
    CUlinkState linker = nullptr;
    OK(cuLinkCreate(0, nullptr, nullptr, &linker));
    std::string caller = kCaller;
    OK(cuLinkAddData(linker, CU_JIT_INPUT_PTX, caller.data(), caller.size() + 1, "caller.ptx", 0, nullptr, nullptr));
    OK(cuLinkAddFile(linker, CU_JIT_INPUT_FATBINARY, TemporaryFile(fatbin_of(kCallee)).path(), 0, nullptr, nullptr));
    void* image = nullptr;
    size_t size = 0;
    OK(cuLinkComplete(linker, &image, &size));
    const std::string kept(static_cast<const char*>(image), size);
    OK(cuLinkDestroy(linker));
    EXPECT_EQ(result_of(function_of(load(kept), "call"), 21), Words{42});
}

TEST_F(Modules, ALimitOnRegistersShowsInTheAttribute) {
    // All 48 values are alive between the loads and the stores.
    std::string loads = ".reg .b32 %x<48>;";
    std::string stores;
    for (int i = 0; i < 48; ++i) {
        const std::string value = "%x" + std::to_string(i);
        loads += "ld.volatile.global.u32 " + value + ", [%p];";
        stores += "st.volatile.global.u32 [%p], " + value + ";";
    }
    const std::string text = ptx_module(ptx_kernel("plain", loads + stores) +
                                        ptx_kernel("limited", loads + stores, ".param .u64 p", ".maxnreg 40"));
    const auto registers = [](CUmodule module, const char* name) {
        return attribute_of(function_of(module, name), CU_FUNC_ATTRIBUTE_NUM_REGS);
    };
    EXPECT_GT(registers(load(text), "plain"), 40);
    EXPECT_LE(registers(load(text), "limited"), 40);

    CUjit_option key = CU_JIT_MAX_REGISTERS;
    void* value = reinterpret_cast<void*>(32);
    CUmodule module = nullptr;
    OK(cuModuleLoadDataEx(&module, text.c_str(), 1, &key, &value));
    EXPECT_LE(registers(module, "plain"), 32);
}

TEST_F(Launches, DynamicSharedMemoryGoesUpToTheLimitOnRequest) {
    const CUlibrary library = load_library(kDynamicShared);
    const CUkernel kernel = kernel_of(library, "bounce");
    CUfunction bounce = nullptr;
    OK(cuKernelGetFunction(&bounce, kernel));
    const unsigned most = device_attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    constexpr auto kKey = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    FAILS(INVALID_VALUE, launch(bounce, 0, 0, nullptr, {.shared_bytes = most}));
    FAILS(INVALID_VALUE, cuKernelSetAttribute(kKey, most + 1, kernel, 0));
    OK(cuKernelSetAttribute(kKey, most, kernel, 0));
    EXPECT_EQ(result_of(bounce, most - 4, {.shared_bytes = most}), Words{most - 4});

    OK(cuFuncSetAttribute(bounce, kKey, 16));
    FAILS(INVALID_VALUE, launch(bounce, 0, 0, nullptr, {.shared_bytes = 17}));
    int inherited = 0;
    OK(cuKernelGetAttribute(&inherited, kKey, kernel, 0));
    EXPECT_EQ(inherited, most);
    OK(cuLibraryUnload(library));
}

TEST_F(Launches, CacheHintsChangeNoResult) {
    const CUlibrary library = load_library(kBasicKernels);
    const CUkernel kernel = kernel_of(library, "store");
    CUfunction store = nullptr;
    OK(cuKernelGetFunction(&store, kernel));
    OK(cuKernelSetCacheConfig(kernel, CU_FUNC_CACHE_PREFER_SHARED, 0));
    OK(cuFuncSetCacheConfig(store, CU_FUNC_CACHE_PREFER_L1));
    OK(cuFuncSetSharedMemConfig(store, CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE));
    FAILS(INVALID_HANDLE, cuFuncSetCacheConfig(nullptr, CU_FUNC_CACHE_PREFER_L1));
    EXPECT_EQ(attribute_of(store, CU_FUNC_ATTRIBUTE_PTX_VERSION), 86);
    EXPECT_EQ(result_of(store, 6), Words{6});
    OK(cuLibraryUnload(library));
}

TEST_F(Launches, OccupancyAnswersAgreeWithEachOther) {
    const CUfunction bounce = function_of(load(kDynamicShared), "bounce");
    size_t available = 0;
    int blocks = 0;
    OK(cuOccupancyAvailableDynamicSMemPerBlock(&available, bounce, 8, 64));
    OK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, bounce, 64, available / 2));
    EXPECT_GE(blocks, 8);
    OK(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&blocks, bounce, 64, available + 1024, 0));
    EXPECT_LT(blocks, 8);

    int grid = 0;
    int block = 0;
    OK(cuOccupancyMaxPotentialBlockSize(&grid, &block, bounce, nullptr, 0, 0));
    EXPECT_EQ(grid * block, device_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) *
                                device_attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR));
    const auto shared_for = [](int threads) -> size_t { return threads > 64 ? 1 << 20 : 0; };
    OK(cuOccupancyMaxPotentialBlockSizeWithFlags(&grid, &block, bounce, shared_for, 0, 0, 0));
    EXPECT_EQ(block, 64);
}

TEST_F(Launches, ParametersComeAsAnArrayOrABuffer) {
    const CUfunction append = basic_kernel("append");
    struct {
        CUdeviceptr p;
        uint32_t v;
    } packed{device_words({0}), 1};
    size_t size = 12;
    void* extra[] = {CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_END};
    OK(cuLaunchKernel(append, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra));
    size = sizeof(packed);
    FAILS(LAUNCH_OUT_OF_RESOURCES, cuLaunchKernel(append, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra));
    packed.v = 2;
    void* parameters[] = {&packed.p, &packed.v};
    const CUlaunchConfig config{1, 1, 1, 1, 1, 1, 0, new_stream(), nullptr, 0};
    OK(cuLaunchKernelEx(&config, append, parameters, nullptr));
    EXPECT_EQ(read_words(packed.p), Words{12});
}

TEST_F(Launches, TheOldestInterfaceKeepsItsStateInTheFunction) {
    const CUfunction count = basic_kernel("count");
    CUdeviceptr total = device_words({0});
    OK(cuFuncSetBlockShape(count, 2, 3, 1));
    OK(cuFuncSetSharedSize(count, 16));
    OK(cuParamSetv(count, 0, &total, sizeof(total)));
    OK(cuParamSeti(count, 8, 1));
    OK(cuParamSetSize(count, 12));
    OK(cuLaunch(count));
    OK(cuLaunchGrid(count, 5, 2));
    OK(cuParamSetf(count, 8, 100 * std::numeric_limits<float>::denorm_min()));
    OK(cuLaunchGridAsync(count, 1, 1, new_stream()));
    EXPECT_EQ(read_words(total), Words{666});
}

// Every block adds to *p, then waits until all have.
TEST_F(Launches, TheBlocksOfACooperativeGridRunTogether) {
    const std::string body =
        "red.global.add.u32 [%p], 1; wait: ld.acquire.gpu.global.u32 %r0, [%p]; setp.lt.u32 %q, %r0, %v; @%q bra wait;";
    const CUfunction meet = function_of(load(ptx_module(ptx_kernel("meet", body))), "meet");
    int per_multiprocessor = 0;
    OK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&per_multiprocessor, meet, 1, 0));
    uint32_t blocks = per_multiprocessor * device_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    CUdeviceptr arrivals = device_words({0});
    void* parameters[] = {&arrivals, &blocks};
    FAILS(COOPERATIVE_LAUNCH_TOO_LARGE,
          cuLaunchCooperativeKernel(meet, blocks + 1, 1, 1, 1, 1, 1, 0, nullptr, parameters));
    OK(cuLaunchCooperativeKernel(meet, blocks, 1, 1, 1, 1, 1, 0, nullptr, parameters));
    EXPECT_EQ(read_words(arrivals), Words{blocks});
}

TEST_F(Launches, PrintfAppearsOnceAtTheNextSynchronisation) {
    const std::string body =
        "cvta.global.u64 %d0, format; { .param .b64 a; .param .b64 b; .param .b32 r;"
        "st.param.b64 [a], %d0; st.param.b64 [b], %p; call.uni (r), vprintf, (a, b); }";
    const CUfunction print = function_of(
        load(ptx_module(".extern .func (.param .b32 result) vprintf(.param .b64 format, .param .b64 arguments);\n"
                        ".global .b8 format[6] = {37, 48, 51, 100, 10, 0};\n" +
                        ptx_kernel("print", body))),  // "%03d\n"
        "print");
    const CUdeviceptr values = device_words({1, 0, 2, 0});
    testing::internal::CaptureStdout();
    OK(launch(print, values, 0, nullptr, {.block = 2}));
    OK(cuCtxSynchronize());
    OK(cuCtxSynchronize());
    OK(launch(print, values + 8, 0));
    read_words(values);
    EXPECT_EQ(testing::internal::GetCapturedStdout(), "001\n001\n002\n");
    FAILS(INVALID_VALUE, cuCtxSetLimit(CU_LIMIT_PRINTF_FIFO_SIZE, 1 << 20));
}

}  // namespace
}  // namespace zluda::test
