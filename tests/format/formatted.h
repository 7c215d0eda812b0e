#pragma once

#include <stdexcept>
#include <string>

#include "format/apis.h"
#include "format/call.h"

namespace zluda::format {

/// The line for a call that has returned `status`. The arguments must have the parameters' sizes.
template <typename... Arguments>
std::string formatted(Functions api, const char* name, int status, Arguments... arguments) {
    const Function* function = find_function(api, name);
    if (function == nullptr || function->parameters.size() != sizeof...(arguments)) throw std::invalid_argument(name);
    const void* const addresses[] = {&arguments..., nullptr};
    return to_text({function, addresses, &status});
}

}  // namespace zluda::format
