#pragma once

#include "compiler/lower/lowering.h"

namespace zluda::compiler {

/// For st.async and red.async: reports `bytes` to the mbarrier of the last operand, if the instruction has one.
void complete_async(Lowering& in, unsigned bytes);

}  // namespace zluda::compiler
