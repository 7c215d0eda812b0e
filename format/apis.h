// The generated descriptions of each API, sorted by name. NAME_functions() is in the CMake target format_NAME, which
// exists only where the API's headers are installed.
#pragma once

#include <algorithm>

#include "format/schema.h"

namespace zluda::format {

using Functions = std::span<const Function>;

Functions driver_functions();
Functions dark_functions();  ///< In format_driver; named dark::NAME.
Functions blas_functions();
Functions blaslt_functions();
Functions dnn_functions();
Functions fft_functions();
Functions sparse_functions();

/// Null if there is none.
inline const Function* find_function(Functions functions, std::string_view name) {
    const auto found = std::ranges::lower_bound(functions, name, {}, &Function::name);
    return found != functions.end() && found->name == name ? &*found : nullptr;
}

}  // namespace zluda::format
