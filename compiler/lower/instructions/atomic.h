#pragma once

#include "compiler/lower/lowering.h"

namespace zluda::compiler {

/// Applies the instruction's operation (.add, .min...) to one cell, and returns the old value.
Value update_atomically(Lowering& in, Value address, Value operand, const ir::Access& access);

}  // namespace zluda::compiler
