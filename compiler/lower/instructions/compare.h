#pragma once

#include "compiler/lower/lowering.h"

namespace zluda::compiler {

/// Applies the instruction's comparison, such as .lt or .geu.
Value compare(Lowering& in, Value a, Value b, bool is_signed);

}  // namespace zluda::compiler
