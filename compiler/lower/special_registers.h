#pragma once

#include "compiler/lower/lowering.h"

namespace zluda::compiler {

/// `axis` is 0 to 3 for .x to .w.
Value read_special_register(Lowering& in, const ptx::Operand& operand, unsigned axis);

/// The address of abi::LaunchExtras::grid_workspace's memory; 0 unless the launch is cooperative.
Value grid_workspace(Lowering& in);

}  // namespace zluda::compiler
