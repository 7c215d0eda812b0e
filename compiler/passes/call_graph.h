#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/SetVector.h>

#include <optional>

#include "compiler/passes/sync_point.h"

namespace llvm {
class Instruction;
}

namespace zluda::compiler {

/// The functions that hold such an instruction, and all that call them, however indirectly.
llvm::SetVector<llvm::Function*> functions_reaching(llvm::Module& module,
                                                    llvm::function_ref<bool(llvm::Instruction&)> is_wanted);

/// Empty unless the value is the call of a sync point.
std::optional<SyncKind> called_sync_kind(const llvm::Value& value);

/// A barrier without a count of threads, which waits for all of the block.
bool is_whole_block_barrier(const llvm::Instruction& instruction);

}  // namespace zluda::compiler
