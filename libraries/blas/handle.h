// The state behind a cublasHandle_t.
#pragma once

#include <cuda.h>

#include <map>
#include <mutex>
#include <thread>

#include "libraries/algebra/algebra.h"
#include "libraries/blas/operand.h"

namespace zluda::libraries::blas {

class Handle {
public:
    Handle() = default;
    Handle(const Handle&) = delete;
    Handle& operator=(const Handle&) = delete;
    ~Handle();

    /// Throws for null.
    static Handle& of(cublasHandle_t handle);

    bool has_scalars_on_device() const { return pointer_mode == CUBLAS_POINTER_MODE_DEVICE; }
    /// Follows the pointer mode.
    algebra::Scalar scalar(Operand pointer) const;
    /// Follows the pointer mode: for a result on the host, it waits.
    void reduce(algebra::Reduction problem, Operand result);

    CUstream stream = nullptr;
    cublasPointerMode_t pointer_mode = CUBLAS_POINTER_MODE_HOST;
    /// The user's. It is forgotten when the stream changes.
    void* workspace = nullptr;
    size_t workspace_bytes = 0;

    // These permit shortcuts that no kernel takes, so they are only remembered.
    cublasMath_t math_mode = CUBLAS_DEFAULT_MATH;
    cublasAtomicsMode_t atomics_mode = CUBLAS_ATOMICS_NOT_ALLOWED;
    cublasEmulationStrategy_t emulation_strategy = CUBLAS_EMULATION_STRATEGY_DEFAULT;
    int multiprocessor_target = 0;

private:
    CUdeviceptr scratch();

    std::mutex scratch_mutex_;
    /// Streams run side by side, so each has its own. It stays until the handle goes, for graphs that captured it.
    std::map<std::pair<CUstream, std::thread::id>, CUdeviceptr> scratch_;
};

}  // namespace zluda::libraries::blas
