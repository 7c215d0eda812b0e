// Rewrites the rest of a function as a loop in which each lane has a program counter of its own:
//
//     while (any lane is not done) {
//         for each kind of sync point:
//             if (state == waiting for that kind && all members that are not done wait for it too)
//                 result = the operation; state = next;
//         switch (state) { ...the code from each resume point up to the next yield, which sets the state... }
//     }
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

struct YieldPoints {
    /// All lanes pass it once. What follows it becomes the state machine; if it is the entry, so does its own code.
    llvm::BasicBlock* start = nullptr;
    std::vector<llvm::CallInst*> syncs;
    llvm::SetVector<std::pair<llvm::BasicBlock*, llvm::BasicBlock*>> edges;
};

void make_state_machine(llvm::Function& function, const Target& target, const YieldPoints& points);

/// With the blocks themselves.
llvm::SetVector<llvm::BasicBlock*> reachable_from(llvm::ArrayRef<llvm::BasicBlock*> blocks);

}  // namespace zluda::compiler
