// Finds where lanes of one warp may wait for each other from different places in the code.
//
// An AMD wave runs the two sides of a branch one after the other, and a loop until its last lane is done. That serves
// all code but two kinds: a lane spins until another, on the other side of a branch or past the loop, writes memory; or
// lanes meet at different sync points of one kind, or at the same one in different rounds of a loop. Where a wave
// holds two warps, the same goes for those, with spin loops and block barriers.
#pragma once

#include <llvm/IR/CycleInfo.h>

#include <vector>

#include "compiler/passes/divergence.h"

namespace zluda::compiler {

/// The blocks in which lanes may wait like that. Empty if the function needs no lane scheduler.
std::vector<llvm::BasicBlock*> find_lane_waits(llvm::Function& function, const llvm::CycleInfo& cycles,
                                               const std::vector<const llvm::Cycle*>& spin_loops,
                                               const std::vector<llvm::BasicBlock*>& divergent_branches, Group group);

}  // namespace zluda::compiler
