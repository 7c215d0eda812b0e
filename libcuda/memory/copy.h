// Copies, for the functions that describe one in their own way.
#pragma once

#include "libcuda/stream/operation.h"

namespace zluda::driver {

/// One end of a copy, as plain memory.
struct CopySide {
    CUdeviceptr address = 0;  ///< Of the first byte that is copied.
    size_t row_pitch = 0;
    size_t plane_pitch = 0;
};

struct Box {
    size_t x_bytes = 0;
    size_t y = 0;
    size_t z = 0;
};

/// Where a box lies in an array's device memory. Throws if the handle is bad or the box does not fit.
CopySide locate_in_array(CUarray array, Box offset, Box size);
size_t array_element_bytes(CUarray array);

Copy linear_copy(CUmemorytype target_type, CUdeviceptr target, CUmemorytype source_type, CUdeviceptr source,
                 size_t size);

/// As cuMemcpy3DAsync.
void copy_async(Stream& stream, const Copy& copy);
/// As cuMemcpy3D.
void copy_and_wait(const Copy& copy);

/// A batch of `count` items is divided into groups by the index of each group's first item.
void validate_batch_groups(const size_t* firsts, size_t group_count, size_t count);

}  // namespace zluda::driver
