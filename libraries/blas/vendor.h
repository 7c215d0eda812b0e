#pragma once

#include "format/headers/blas.h"
#include "libraries/frame/boundary.h"

// In no header, but cuSOLVER links to it.
extern "C" cublasStatus_t cublasSetEnvironmentMode(cublasHandle_t handle, int mode);

namespace zluda::libraries::blas {

constexpr Statuses kStatuses = {.invalid_value = CUBLAS_STATUS_INVALID_VALUE,
                                .not_supported = CUBLAS_STATUS_NOT_SUPPORTED,
                                .out_of_memory = CUBLAS_STATUS_ALLOC_FAILED,
                                .driver_failure = CUBLAS_STATUS_EXECUTION_FAILED,
                                .internal_error = CUBLAS_STATUS_INTERNAL_ERROR};

}  // namespace zluda::libraries::blas
