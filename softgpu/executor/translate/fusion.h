// Neighbouring steps that one handler can run faster than each alone.
#pragma once

#include <span>

#include "softgpu/executor/semantics/operation.h"

namespace zluda::softgpu {

/// Gives the first step of each such run the handler for all of it. The others stay, to hold their operands.
void fuse(std::span<Step> steps, const OperationTable& operations);

}  // namespace zluda::softgpu
