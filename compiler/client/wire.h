// Requests and their results as bytes, for the socket to the compiler process and for the cache.
#pragma once

#include <string>
#include <string_view>

#include "compiler/request.h"

namespace zluda::compiler {

/// Goes up whenever an encoding changes.
inline constexpr uint32_t kWireVersion = 1;

std::string encode(const Request& request);
std::string encode(const Compiled& compiled);
std::string encode(const CompileError& error);

// Bytes that are cut off, or of another version, throw a CompileError of the kind `internal`.
Request decode_request(std::string_view bytes);
/// Returns the encoded Compiled, or throws the encoded CompileError.
Compiled decode_result(std::string_view bytes);

}  // namespace zluda::compiler
