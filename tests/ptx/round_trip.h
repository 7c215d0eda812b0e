// Parse, print, parse: do the two trees agree?
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ptx/ast.h"

namespace zluda::ptx {

/// A hash of the header and one of each item, over every member but the locations. It does not use the printer.
std::vector<uint64_t> fingerprints(const Module& module);

/// What went wrong, or nothing.
std::string round_trip_errors(const Source& source);

}  // namespace zluda::ptx
