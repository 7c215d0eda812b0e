// The families spell the same instructions differently. Past this point, everything has its RDNA3 name.
#pragma once

#include "softgpu/executor/decode/instruction.h"

namespace zluda::softgpu {

/// Renames the instruction, and sets the fields that depend on the family.
void normalise(Instruction& instruction, Family family);

}  // namespace zluda::softgpu
