// A syntax tree as PTX text, in one canonical form. Parsing that text gives the same tree.
#pragma once

#include <string>

#include "ptx/ast.h"

namespace zluda::ptx {

/// The module must have been parsed without diagnostics.
std::string print(const Module& module);

/// .version, .target and .address_size.
std::string print_header(const Module& module);
std::string print(const Item& item);

}  // namespace zluda::ptx
