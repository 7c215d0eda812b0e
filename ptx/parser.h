// PTX text to a checked syntax tree.
#pragma once

#include <memory>
#include <vector>

#include "ptx/ast.h"
#include "ptx/source.h"

namespace zluda::ptx {

struct ParseResult {
    std::unique_ptr<Module> module;       ///< Never null; without the statements that have errors.
    std::vector<Diagnostic> diagnostics;  ///< Empty for valid PTX.
};

/// Recovers from each error, so that one run reports them all.
ParseResult parse(const Source& source);

}  // namespace zluda::ptx
