#pragma once

#include "libraries/frame/boundary.h"

// Declares the older revisions too, and keeps their names from being macros.
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

namespace zluda::libraries::nvml {

constexpr Statuses kStatuses = {.invalid_value = NVML_ERROR_INVALID_ARGUMENT,
                                .not_supported = NVML_ERROR_NOT_SUPPORTED,
                                .out_of_memory = NVML_ERROR_MEMORY,
                                .driver_failure = NVML_ERROR_UNKNOWN,
                                .internal_error = NVML_ERROR_UNKNOWN};

}  // namespace zluda::libraries::nvml
