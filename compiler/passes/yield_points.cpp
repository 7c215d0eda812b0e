#include "compiler/passes/yield_points.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

#include "compiler/passes/call_graph.h"

namespace zluda::compiler {
namespace {

using llvm::BasicBlock;

bool can_be_gate(const llvm::Instruction& instruction) {
    return is_whole_block_barrier(instruction) || llvm::isa<llvm::ReturnInst>(instruction);
}

class Chooser {
public:
    Chooser(llvm::Function& function, const std::vector<BasicBlock*>& waits, const llvm::DominatorTree& dominators)
        : waits_(waits), dominators_(dominators) {
        for (BasicBlock& block : function) {
            if (block.isEntryBlock() || can_be_gate(block.front())) gates_.insert(&block);
        }
        for (BasicBlock* wait : waits) gates_.remove(wait);
        while (llvm::any_of(waits, [&](BasicBlock* wait) { return close_side_doors(wait); })) continue;
    }

    std::vector<YieldPoints> choose(const std::vector<const llvm::Cycle*>& spin_loops,
                                    const llvm::CycleInfo& cycles) const {
        llvm::MapVector<BasicBlock*, std::vector<BasicBlock*>> waits_behind;
        for (BasicBlock* wait : waits_) waits_behind[gates_before({wait}).front()].push_back(wait);
        std::vector<YieldPoints> machines;
        for (const auto& [gate, waits] : waits_behind) {
            const Blocks adrift = reachable_from(waits, gates_);
            YieldPoints& points = machines.emplace_back(common_start(gate, adrift));
            const Blocks region = behind(points.start, gates_);
            for (BasicBlock* block : region) {
                for (BasicBlock* next : llvm::successors(block)) {
                    if (gates_.contains(next)) points.exits.insert(next);
                }
            }
            add_yields(points, region, adrift, spin_loops, cycles);
        }
        return machines;
    }

private:
    static Blocks behind(BasicBlock* block, const Blocks& stops) {
        return reachable_from(llvm::to_vector(llvm::successors(block)), stops);
    }

    /// Those from which a lane comes to one of the blocks without passing another.
    Blocks gates_before(llvm::ArrayRef<BasicBlock*> blocks) const {
        Blocks seen(blocks.begin(), blocks.end());
        Blocks found;
        for (size_t i = 0; i < seen.size(); ++i) {
            for (BasicBlock* before : llvm::predecessors(seen[i]))
                (gates_.contains(before) ? found : seen).insert(before);
        }
        return found;
    }

    /// A machine has one way in. If there are more, the later gates become ordinary sync points within it.
    bool close_side_doors(BasicBlock* wait) {
        Blocks doors = gates_before({wait});
        if (doors.size() == 1) doors = gates_before(behind(doors.front(), gates_).getArrayRef());
        if (doors.size() == 1) return false;
        for (BasicBlock* door : doors) {
            const auto comes_later = [&](BasicBlock* other) { return dominators_.dominates(door, other); };
            if (!llvm::all_of(doors, comes_later)) gates_.remove(door);
        }
        return true;
    }

    /// The last block that all lanes pass exactly once between the gate and any of `adrift`.
    BasicBlock* common_start(BasicBlock* gate, const Blocks& adrift) const {
        const auto is_passed_once = [&](BasicBlock* block) {
            if (adrift.contains(block)) return false;
            const Blocks later = behind(block, gates_);
            if (later.contains(block)) return false;
            const Blocks earlier = behind(gate, Blocks(&block, &block + 1));
            return llvm::none_of(earlier, [&](BasicBlock* other) { return gates_.contains(other); }) &&
                   llvm::none_of(later, [&](BasicBlock* other) { return earlier.contains(other); });
        };
        BasicBlock* start = adrift.front();
        for (BasicBlock* block : adrift) start = dominators_.findNearestCommonDominator(start, block);
        while (start != gate && !is_passed_once(start)) start = dominators_.getNode(start)->getIDom()->getBlock();
        return start;
    }

    /// Lanes that are adrift must yield at every sync point and spin loop. The loops around those yield too, or
    /// resuming would jump into their middle.
    static void add_yields(YieldPoints& points, const Blocks& region, const Blocks& adrift,
                           const std::vector<const llvm::Cycle*>& spin_loops, const llvm::CycleInfo& cycles) {
        llvm::SetVector<const llvm::Cycle*> loops;
        const auto add_with_parents = [&](const llvm::Cycle* cycle) {
            for (; cycle != nullptr; cycle = cycle->getParentCycle()) loops.insert(cycle);
        };
        for (const llvm::Cycle* loop : spin_loops) {
            if (adrift.contains(loop->getHeader())) add_with_parents(loop);
        }
        for (BasicBlock* block : adrift) {
            for (llvm::Instruction& instruction : *block) {
                if (!called_sync_kind(instruction)) continue;
                points.syncs.push_back(llvm::cast<llvm::CallInst>(&instruction));
                add_with_parents(cycles.getCycle(block));
            }
        }
        for (const llvm::Cycle* loop : loops) {
            for (BasicBlock* entry : loop->getEntries()) {
                for (BasicBlock* from : llvm::predecessors(entry)) {
                    if (loop->contains(from) && region.contains(from) && region.contains(entry))
                        points.edges.insert({from, entry});
                }
            }
        }
    }

    const std::vector<BasicBlock*>& waits_;
    const llvm::DominatorTree& dominators_;
    Blocks gates_;
};

}  // namespace

void isolate_gates(llvm::Function& function) {
    std::vector<llvm::Instruction*> gates;
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
        if (can_be_gate(instruction)) gates.push_back(&instruction);
    }
    BasicBlock& entry = function.getEntryBlock();
    entry.splitBasicBlock(entry.getFirstNonPHIOrDbgOrAlloca());
    for (llvm::Instruction* gate : gates) {
        BasicBlock* block = gate->getParent();
        // A block that only returns already stays as it is, or it would join all the code that leads to it.
        if (gate != &block->front() || !gate->isTerminator()) block = block->splitBasicBlock(gate, "gate");
        if (!gate->isTerminator()) block->splitBasicBlock(gate->getNextNode());
    }
}

std::vector<YieldPoints> choose_yield_points(llvm::Function& function, const std::vector<BasicBlock*>& waits,
                                             const std::vector<const llvm::Cycle*>& spin_loops,
                                             const llvm::DominatorTree& dominators, const llvm::CycleInfo& cycles) {
    return Chooser(function, waits, dominators).choose(spin_loops, cycles);
}

}  // namespace zluda::compiler
