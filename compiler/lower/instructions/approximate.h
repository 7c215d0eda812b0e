// The .approx and .full forms of opcodes that also have exact ones.
#pragma once

#include "compiler/lower/lowering.h"

namespace zluda::compiler {

Value approximate_quotient(Lowering& in);
Value approximate_reciprocal(Lowering& in);
Value approximate_root(Lowering& in);

}  // namespace zluda::compiler
