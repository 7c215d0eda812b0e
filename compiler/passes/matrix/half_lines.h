// Some units want a whole line of a factor in lane l and again in lane l + 16, where a wmma fragment has registers for
// only half of it. So each lane keeps one half. A fragment that goes straight from its load to a product keeps both.
#pragma once

#include "compiler/target/hardware.h"

namespace zluda::compiler {

/// `low` in the first 16 lanes and `high` in the others. Both must be the same in lanes 16 apart.
ir::Value keep_half(ir::Value low, ir::Value high);
/// The `low` or `high` of that, in all lanes.
ir::Value recover_half(ir::Value kept, bool high);

/// Gives those two their code.
void define_half_lines(llvm::Function& function, const Target& target);

}  // namespace zluda::compiler
