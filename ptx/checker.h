// Checks the operands of an instruction against the forms that its mnemonic matches.
#pragma once

#include <span>

#include "ptx/ast.h"
#include "ptx/mnemonics.h"

namespace zluda::ptx {

/// Throws SyntaxError unless a form takes `operands`. Gives them the shape of that form, so that {%r1} becomes %r1
/// where it has a scalar, and a vector register becomes the list of its components where it has a vector.
void check_operands(const Mnemonic& mnemonic, Location location, std::span<Operand> operands, Arena& arena);

}  // namespace zluda::ptx
