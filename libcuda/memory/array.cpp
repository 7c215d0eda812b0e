#include "libcuda/memory/copy.h"

namespace zluda::driver {

// No array can exist while cuArrayCreate is not supported.
CopySide locate_in_array(CUarray, Box, Box) { fail(CUDA_ERROR_INVALID_HANDLE, "the handle names no array"); }

size_t array_element_bytes(CUarray) { fail(CUDA_ERROR_INVALID_HANDLE, "the handle names no array"); }

}  // namespace zluda::driver
