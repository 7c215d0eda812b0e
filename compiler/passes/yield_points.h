// Chooses the parts of a function that become state machines.
//
// Lanes that have drifted apart are together again at a gate: a barrier of the whole block, at which all of them wait
// in the same instruction. So a machine reaches from one gate to the next ones, and the rest keeps its speed.
#pragma once

#include <llvm/IR/CycleInfo.h>

#include <vector>

#include "compiler/passes/state_machine.h"

namespace llvm {
class DominatorTree;
}

namespace zluda::compiler {

/// Gives the function's start, each barrier of the whole block and each return a basic block of its own.
void isolate_gates(llvm::Function& function);

/// One for each machine. They share no code. `waits` is from find_lane_waits(), after isolate_gates().
std::vector<YieldPoints> choose_yield_points(llvm::Function& function, const std::vector<llvm::BasicBlock*>& waits,
                                             const std::vector<const llvm::Cycle*>& spin_loops,
                                             const llvm::DominatorTree& dominators, const llvm::CycleInfo& cycles);

}  // namespace zluda::compiler
