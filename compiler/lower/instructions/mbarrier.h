#pragma once

#include "compiler/lower/lowering.h"

namespace zluda::compiler {

/// For copies that report to the mbarrier at operand n.
void complete_transaction(Lowering& in, unsigned n, Value bytes);
void arrive_once(Lowering& in, unsigned n);

}  // namespace zluda::compiler
