#pragma once

#include "compiler/lower/lowering.h"

namespace zluda::compiler {

/// `axis` is 0 to 3 for .x to .w.
Value read_special_register(Lowering& in, const ptx::Operand& operand, unsigned axis);

}  // namespace zluda::compiler
