// The grid group of NVIDIA's device runtime, through which Numba and older headers reach the grid's barrier.
#pragma once

#include <vector>

#include "compiler/lower/lowering.h"

namespace zluda::compiler::grid_group {

/// (scope): 0 unless the scope is the grid and the launch cooperative.
Value handle(Lowering& in, const std::vector<Value>& arguments);

// These return a cudaError_t.

/// (handle, flags)
Value synchronize(Lowering& in, const std::vector<Value>& arguments);
/// (address for the threads' count, address for the grids', handle)
Value size(Lowering& in, const std::vector<Value>& arguments);
/// (address for the thread's rank, address for the grid's, handle)
Value rank(Lowering& in, const std::vector<Value>& arguments);
/// (handle, flags), which ignores the flags.
Value synchronize_all_threads(Lowering& in, const std::vector<Value>& arguments);

}  // namespace zluda::compiler::grid_group
