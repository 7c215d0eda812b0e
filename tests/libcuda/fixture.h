// What the API tests are written with. They use only the public driver API, so they also run on NVIDIA's driver.
#pragma once

#define CUDA_ENABLE_DEPRECATED
#include <cuda.h>
#include <gtest/gtest.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

/// A call that must succeed. If it fails, it throws, which ends the test.
#define OK(call) ::zluda::test::require_success((call), #call, __FILE__, __LINE__)
/// FAILS(INVALID_VALUE, cuMemAlloc(nullptr, 4))
#define FAILS(error, call) ::zluda::test::expect_result((call), CUDA_ERROR_##error, #call, __FILE__, __LINE__)

namespace zluda::test {

using Words = std::vector<uint32_t>;

void require_success(CUresult result, const char* call, const char* file, int line);
void expect_result(CUresult result, CUresult expected, const char* call, const char* file, int line);

/// A module for sm_86 with this content.
std::string ptx_module(const std::string& content);

/// A kernel. %p holds its parameter `p`, %v its parameter `v` and %t the thread's x index. %r0-7, %d0-7, %f0-7 and %q
/// are free.
std::string ptx_kernel(const std::string& name, const std::string& body,
                       const std::string& parameters = ".param .u64 p, .param .u32 v",
                       const std::string& directives = "");

/// Kernels that take (p, v). `store`: *p = v. `append`: *p = *p * 10 + v, which spells out the order of launches.
/// `count`: every thread adds v to *p.
extern const std::string kBasicKernels;

struct Shape {
    unsigned grid = 1;
    unsigned block = 1;
    unsigned shared_bytes = 0;
};

/// For a kernel that takes (p, v).
CUresult launch(CUfunction function, CUdeviceptr p, uint32_t v, CUstream stream = nullptr, Shape shape = {});

CUmodule load(const std::string& image);
CUfunction function_of(CUmodule module, const char* name);
/// One of kBasicKernels, loaded into the current context.
CUfunction basic_kernel(const char* name);

/// Memory of each kind with this content. It is freed with the context.
CUdeviceptr device_words(const Words& content);
uint32_t* pinned_words(const Words& content);
uint32_t* managed_words(const Words& content);
inline CUdeviceptr address_of(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

/// Through the legacy stream.
Words read_words(CUdeviceptr address, size_t count = 1);

CUstream new_stream(unsigned flags = CU_STREAM_DEFAULT);
CUevent new_event(unsigned flags = CU_EVENT_DEFAULT);
int device_attribute(CUdevice_attribute key, CUdevice device = 0);

/// Holds a stream up with a host function while it lives. Load kernels and allocate beforehand: on NVIDIA, both may
/// wait for the stream.
class Held {
public:
    explicit Held(CUstream stream);
    Held(const Held&) = delete;
    Held& operator=(const Held&) = delete;
    ~Held();

private:
    struct State;
    std::shared_ptr<State> state_;
};

/// Gives work that ought to be waiting the chance to run by mistake.
void settle();

/// A file that lasts as long as this does.
class TemporaryFile {
public:
    explicit TemporaryFile(const std::string& content);
    TemporaryFile(const TemporaryFile&) = delete;
    TemporaryFile& operator=(const TemporaryFile&) = delete;
    ~TemporaryFile();
    const char* path() const { return path_.c_str(); }

private:
    std::string path_;
};

/// Runs `body` in a process of its own, in which CUDA is not initialised yet. For what spoils a process, such as a
/// kernel's fault on NVIDIA. The test fails if `body` does, or if its standard error lacks `expected_errors`, a regex.
void in_new_process(const std::function<void()>& body, const char* expected_errors = "");

/// Initialises CUDA and makes the primary context of device 0 current.
CUcontext use_primary_context();

/// Each test has a new context on device 0.
class DriverTest : public testing::Test {
protected:
    void SetUp() override;
    void TearDown() override;

    CUcontext context_ = nullptr;
};

}  // namespace zluda::test
