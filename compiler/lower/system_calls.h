// The functions that NVIDIA's driver supplies to device code, such as vprintf and malloc.
#pragma once

#include <string_view>

#include "compiler/lower/lowering.h"

namespace zluda::compiler {

struct SystemCall {
    std::string_view name;
    unsigned parameter_count;
    /// Arguments and result are integers. The result does not exist if there is none.
    Value (*lower)(Lowering& in, const std::vector<Value>& arguments);
};

/// Null if there is none of that name.
const SystemCall* find_system_call(std::string_view name);

}  // namespace zluda::compiler
