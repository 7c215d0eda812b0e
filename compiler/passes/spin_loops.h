// Finds the loops in which a thread may be waiting for another to write memory.
#pragma once

#include <llvm/IR/CycleInfo.h>

#include <vector>

namespace llvm {
class DominatorTree;
}

namespace zluda::compiler {

/// A read that can see another thread's write: volatile, or atomic.
bool is_poll(const llvm::Instruction& instruction);

/// The loops whose end depends on a poll, without the compare-and-swap loops that fail only when another thread has
/// succeeded.
std::vector<const llvm::Cycle*> find_spin_loops(const llvm::CycleInfo& cycles, const llvm::DominatorTree& dominators);

}  // namespace zluda::compiler
