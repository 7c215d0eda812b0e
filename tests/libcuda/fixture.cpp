#include "tests/libcuda/fixture.h"

#include <unistd.h>

#include <chrono>
#include <cstring>
#include <thread>

namespace zluda::test {
namespace {

std::string name_of(CUresult result) {
    const char* name = "an unknown error";
    cuGetErrorName(result, &name);
    return name != nullptr ? name : std::to_string(result);
}

uint32_t* filled(void* memory, const Words& content) {
    std::memcpy(memory, content.data(), content.size() * sizeof(uint32_t));
    return static_cast<uint32_t*>(memory);
}

}  // namespace

void require_success(CUresult result, const char* call, const char* file, int line) {
    if (result == CUDA_SUCCESS) return;
    throw std::runtime_error(std::string(file) + ":" + std::to_string(line) + ": " + call + " returned " +
                             name_of(result));
}

void expect_result(CUresult result, CUresult expected, const char* call, const char* file, int line) {
    if (result != expected)
        ADD_FAILURE_AT(file, line) << call << " returned " << name_of(result) << ", not " << name_of(expected);
}

std::string ptx_module(const std::string& content) {
    return ".version 8.0\n.target sm_86\n.address_size 64\n" + content + "\n";
}

std::string ptx_kernel(const std::string& name, const std::string& body, const std::string& parameters,
                       const std::string& directives) {
    const std::string list = parameters + ",";
    std::string text = ".visible .entry " + name + "(" + parameters + ") " + directives + "\n{\n";
    text += ".reg .b32 %t, %v, %r<8>; .reg .b64 %p, %d<8>; .reg .f32 %f<8>; .reg .pred %q;\nmov.u32 %t, %tid.x;\n";
    if (list.find(".u64 p,") != std::string::npos) text += "ld.param.u64 %p, [p];\n";
    if (list.find(".u32 v,") != std::string::npos) text += "ld.param.u32 %v, [v];\n";
    return text + body + "\nret;\n}\n";
}

const std::string kBasicKernels =
    ptx_module(ptx_kernel("store", "st.global.u32 [%p], %v;") +
               ptx_kernel("append", "ld.global.u32 %r0, [%p]; mad.lo.u32 %r0, %r0, 10, %v; st.global.u32 [%p], %r0;") +
               ptx_kernel("count", "red.global.add.u32 [%p], %v;"));

CUresult launch(CUfunction function, CUdeviceptr p, uint32_t v, CUstream stream, Shape shape) {
    void* parameters[] = {&p, &v};
    return cuLaunchKernel(function, shape.grid, 1, 1, shape.block, 1, 1, shape.shared_bytes, stream, parameters,
                          nullptr);
}

CUmodule load(const std::string& image) {
    CUmodule module = nullptr;
    OK(cuModuleLoadData(&module, image.c_str()));
    return module;
}

CUfunction function_of(CUmodule module, const char* name) {
    CUfunction function = nullptr;
    OK(cuModuleGetFunction(&function, module, name));
    return function;
}

CUfunction basic_kernel(const char* name) { return function_of(load(kBasicKernels), name); }

CUdeviceptr device_words(const Words& content) {
    CUdeviceptr address = 0;
    OK(cuMemAlloc(&address, content.size() * sizeof(uint32_t)));
    OK(cuMemcpyHtoD(address, content.data(), content.size() * sizeof(uint32_t)));
    OK(cuStreamSynchronize(nullptr));
    return address;
}

uint32_t* pinned_words(const Words& content) {
    void* memory = nullptr;
    OK(cuMemAllocHost(&memory, content.size() * sizeof(uint32_t)));
    return filled(memory, content);
}

uint32_t* managed_words(const Words& content) {
    CUdeviceptr address = 0;
    OK(cuMemAllocManaged(&address, content.size() * sizeof(uint32_t), CU_MEM_ATTACH_GLOBAL));
    return filled(reinterpret_cast<void*>(address), content);
}

Words read_words(CUdeviceptr address, size_t count) {
    Words content(count);
    OK(cuMemcpyDtoH(content.data(), address, count * sizeof(uint32_t)));
    return content;
}

CUstream new_stream(unsigned flags) {
    CUstream stream = nullptr;
    OK(cuStreamCreate(&stream, flags));
    return stream;
}

CUevent new_event(unsigned flags) {
    CUevent event = nullptr;
    OK(cuEventCreate(&event, flags));
    return event;
}

int device_attribute(CUdevice_attribute key, CUdevice device) {
    int value = 0;
    OK(cuDeviceGetAttribute(&value, key, device));
    return value;
}

struct Held::State {
    std::atomic<bool> is_released = false;
    std::atomic<bool> gave_up = false;
};

Held::Held(CUstream stream) : state_(std::make_shared<State>()) {
    const auto wait = [](void* data) {
        const std::unique_ptr<std::shared_ptr<State>> shared(static_cast<std::shared_ptr<State>*>(data));
        State& state = **shared;
        const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);
        while (!state.is_released && !state.gave_up) {
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
            state.gave_up = std::chrono::steady_clock::now() > deadline;
        }
    };
    OK(cuLaunchHostFunc(stream, wait, new std::shared_ptr<State>(state_)));
}

Held::~Held() {
    state_->is_released = true;
    EXPECT_FALSE(state_->gave_up) << "a call waited for a stream that it should not depend on";
}

void settle() { std::this_thread::sleep_for(std::chrono::milliseconds(50)); }

TemporaryFile::TemporaryFile(const std::string& content) : path_(testing::TempDir() + "zluda-test-XXXXXX") {
    const int descriptor = mkstemp(path_.data());
    EXPECT_EQ(write(descriptor, content.data(), content.size()), static_cast<ssize_t>(content.size()));
    close(descriptor);
}

TemporaryFile::~TemporaryFile() { unlink(path_.c_str()); }

void in_new_process(const std::function<void()>& body, const char* expected_errors) {
    // In this style GoogleTest starts the program anew, and runs the current test up to here.
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    const auto run = [&] {
        body();
        const testing::TestResult& result = *testing::UnitTest::GetInstance()->current_test_info()->result();
        for (int index = 0; index < result.total_part_count(); ++index) std::cerr << result.GetTestPartResult(index);
        std::exit(result.Failed() ? 1 : 0);
    };
    EXPECT_EXIT(run(), testing::ExitedWithCode(0), expected_errors);
}

CUcontext use_primary_context() {
    CUcontext context = nullptr;
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuCtxSetCurrent(context));
    return context;
}

void DriverTest::SetUp() {
    OK(cuInit(0));
    OK(cuCtxCreate(&context_, nullptr, 0, 0));
}

void DriverTest::TearDown() {
    if (context_ != nullptr) OK(cuCtxDestroy(context_));
    while (cuCtxPopCurrent(nullptr) == CUDA_SUCCESS) {
    }
}

}  // namespace zluda::test
