#include "compiler/passes/lane_scheduler.h"

#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

#include "compiler/passes/call_graph.h"
#include "compiler/passes/divergence.h"
#include "compiler/passes/lane_waits.h"
#include "compiler/passes/spin_loops.h"
#include "compiler/passes/state_machine.h"
#include "compiler/target/hardware.h"

namespace zluda::compiler {
namespace {

using llvm::BasicBlock;

bool may_wait(llvm::Instruction& instruction) { return called_sync_kind(instruction) || is_poll(instruction); }

/// The last block that all lanes pass exactly once before any of `blocks`.
BasicBlock* common_start(llvm::Function& function, const llvm::SetVector<BasicBlock*>& blocks,
                         const llvm::DominatorTree& dominators, const llvm::CycleInfo& cycles) {
    const llvm::PostDominatorTree post_dominators(function);
    BasicBlock* start = blocks.front();
    for (BasicBlock* block : blocks) start = dominators.findNearestCommonDominator(start, block);
    while (!start->isEntryBlock() && (blocks.contains(start) || cycles.getCycle(start) != nullptr ||
                                      !post_dominators.dominates(start, &function.getEntryBlock()))) {
        start = dominators.getNode(start)->getIDom()->getBlock();
    }
    return start;
}

/// Once lanes may have drifted apart, they must yield at every later sync point and spin loop. The loops around those
/// yield too, or resuming would jump into their middle.
YieldPoints choose_yield_points(llvm::Function& function, const std::vector<BasicBlock*>& waits,
                                const std::vector<const llvm::Cycle*>& spin_loops,
                                const llvm::DominatorTree& dominators, const llvm::CycleInfo& cycles) {
    const llvm::SetVector<BasicBlock*> adrift = reachable_from(waits);
    YieldPoints points{.start = common_start(function, adrift, dominators, cycles)};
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
                if (loop->contains(from)) points.edges.insert({from, entry});
            }
        }
    }
    return points;
}

}  // namespace

void inline_waiting_functions(llvm::Module& module) {
    for (llvm::Function* function : functions_reaching(module, may_wait)) {
        if (function->hasLocalLinkage()) function->addFnAttr(llvm::Attribute::AlwaysInline);
    }
}

Scheduling schedule_lanes(llvm::Function& function, const llvm::TargetMachine& machine, const Target& target,
                          const Options& options) {
    if (llvm::none_of(llvm::instructions(function), may_wait)) return Scheduling::not_needed;
    const llvm::DominatorTree dominators(function);
    llvm::CycleInfo cycles;
    cycles.compute(function);
    const std::vector<const llvm::Cycle*> spin_loops = find_spin_loops(cycles, dominators);
    const auto find_waits = [&](Group group, BlockShape shape) {
        return find_lane_waits(function, cycles, spin_loops, find_divergent_branches(function, machine, group, shape),
                               group);
    };
    std::vector<BasicBlock*> waits = find_waits(Group::warp, BlockShape::any);
    const bool only_if_ragged =
        !waits.empty() && !options.ragged_warps && find_waits(Group::warp, BlockShape::whole_warps).empty();
    const std::vector<BasicBlock*> between_warps =
        target.wave_size() > kWarpSize ? find_waits(Group::two_warps, BlockShape::any) : std::vector<BasicBlock*>();
    if (between_warps.empty() && waits.empty()) return Scheduling::not_needed;
    if (between_warps.empty() && only_if_ragged) return Scheduling::not_needed_for_whole_warps;
    llvm::append_range(waits, between_warps);
    make_state_machine(function, target, choose_yield_points(function, waits, spin_loops, dominators, cycles));
    return Scheduling::added;
}

}  // namespace zluda::compiler
