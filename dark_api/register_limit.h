// What a cubin remembers of ptxas's -maxrregcount, which its PTX does not show.
#pragma once

#include <cstdint>
#include <string_view>

namespace zluda::dark_api {

/// The highest limit that a kernel of the cubin was built with; 0 if the image is no cubin or names none.
/// Throws FormatError.
uint32_t register_limit(std::string_view image);

}  // namespace zluda::dark_api
