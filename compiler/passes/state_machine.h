// Rewrites a part of a function as a loop in which each lane has a program counter of its own:
//
//     while (any lane is not done) {
//         for each kind of sync point:
//             if (state == waiting for that kind && all members that are not done wait for it too)
//                 result = the operation; state = next;
//         switch (state) { ...the code from each resume point up to the next yield, which sets the state... }
//     }
//     go on at the exit that the lane came to;
//
// Every lane that can run gets one turn in each round, so none can starve another.
#pragma once

#include <llvm/ADT/SetVector.h>

#include <utility>
#include <vector>

#include "compiler/target/target.h"

namespace llvm {
class BasicBlock;
class CallInst;
class Function;
}  // namespace llvm

namespace zluda::compiler {

using Blocks = llvm::SetVector<llvm::BasicBlock*>;

struct YieldPoints {
    /// The lanes pass it together. What follows it, up to the exits, becomes the machine, and has no other way in.
    llvm::BasicBlock* start = nullptr;
    Blocks exits;  ///< A lane that comes to one is done, and waits there for the others.
    std::vector<llvm::CallInst*> syncs;
    llvm::SetVector<std::pair<llvm::BasicBlock*, llvm::BasicBlock*>> edges;
};

void make_state_machine(llvm::Function& function, const Target& target, const YieldPoints& points);

/// With the blocks themselves, but without `stops` and what lies behind those.
Blocks reachable_from(llvm::ArrayRef<llvm::BasicBlock*> blocks, const Blocks& stops);

}  // namespace zluda::compiler
