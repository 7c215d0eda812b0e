#pragma once

#include <cudnn.h>

#include "libraries/frame/boundary.h"

namespace zluda::libraries::dnn {

constexpr Statuses kStatuses = {.invalid_value = CUDNN_STATUS_BAD_PARAM,
                                .not_supported = CUDNN_STATUS_NOT_SUPPORTED,
                                .out_of_memory = CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED,
                                .driver_failure = CUDNN_STATUS_EXECUTION_FAILED_CUDA_DRIVER,
                                .internal_error = CUDNN_STATUS_INTERNAL_ERROR};

}  // namespace zluda::libraries::dnn
