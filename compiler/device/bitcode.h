#pragma once

#include <string_view>

namespace zluda::device {

/// Of all the GPU code in this folder.
std::string_view bitcode();

}  // namespace zluda::device
