#pragma once

#include <cstdlib>
#include <string>

namespace zluda {

/// An environment variable. One that is not set and one that is empty mean the same.
inline std::string variable(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

}  // namespace zluda
