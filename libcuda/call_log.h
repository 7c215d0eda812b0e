// ZLUDA_LOG=trace: a line for each call, in the tracer's form.
#pragma once

#include <initializer_list>

#include "libcuda/api.h"

namespace zluda::driver {

/// `arguments` has the address of each.
void log_call(const char* symbol, std::initializer_list<const void*> arguments, CUresult status) noexcept;

}  // namespace zluda::driver
