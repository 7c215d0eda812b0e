#pragma once

#include "format/headers/halves.h"
#include "libraries/frame/boundary.h"

#define __CUDA_FP8_H__
#include <nccl.h>

// From nccl_device.h, which only nvcc can read. They are refused whatever their arguments.
extern "C" {
ncclResult_t ncclDevCommCreate();
ncclResult_t ncclDevCommDestroy();
}

namespace zluda::libraries::nccl {

/// NCCL has no status for "not supported"; it answers "invalid usage" for what a system cannot do.
constexpr Statuses kStatuses = {.invalid_value = ncclInvalidArgument,
                                .not_supported = ncclInvalidUsage,
                                .out_of_memory = ncclSystemError,
                                .driver_failure = ncclUnhandledCudaError,
                                .internal_error = ncclInternalError};

}  // namespace zluda::libraries::nccl
