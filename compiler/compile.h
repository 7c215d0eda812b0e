// The way into the compiler proper. Only the compiler process and the compiler's tests link this.
#pragma once

#include "compiler/request.h"

namespace zluda::compiler {

/// Throws CompileError. One call at a time: LLD keeps global state.
Compiled compile(const Request& request);

}  // namespace zluda::compiler
