// File descriptors, by which processes share memory and semaphores.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <utility>

#include "libcuda/error.h"

namespace zluda::driver {

class File {
public:
    /// Takes the result of a call such as open(). If that failed, throws `refusal`.
    explicit File(int descriptor, CUresult refusal = CUDA_ERROR_OPERATING_SYSTEM) : descriptor_(descriptor) {
        require(descriptor >= 0, refusal, "a file cannot be opened");
    }
    File(File&& other) noexcept : descriptor_(other.release()) {}
    File& operator=(File&&) = delete;
    ~File() {
        if (descriptor_ >= 0) close(descriptor_);
    }

    static File in_memory(const char* name) { return File(memfd_create(name, MFD_CLOEXEC)); }

    int descriptor() const { return descriptor_; }
    int release() noexcept { return std::exchange(descriptor_, -1); }

private:
    int descriptor_;
};

}  // namespace zluda::driver
