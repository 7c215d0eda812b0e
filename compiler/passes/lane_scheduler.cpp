#include "compiler/passes/lane_scheduler.h"

#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

#include "compiler/passes/call_graph.h"
#include "compiler/passes/divergence.h"
#include "compiler/passes/lane_waits.h"
#include "compiler/passes/spin_loops.h"
#include "compiler/passes/yield_points.h"
#include "compiler/target/hardware.h"

namespace zluda::compiler {
namespace {

using llvm::BasicBlock;

bool may_wait(llvm::Instruction& instruction) { return called_sync_kind(instruction) || is_poll(instruction); }

/// Where the lanes of a function, as it is now, may wait for each other.
class Waits {
public:
    Waits(llvm::Function& function, const llvm::TargetMachine& machine)
        : function_(function), machine_(machine), dominators_(function) {
        cycles_.compute(function);
        spin_loops_ = find_spin_loops(cycles_, dominators_);
    }

    std::vector<BasicBlock*> within_warps(BlockShape shape) const { return find(Group::warp, shape); }

    std::vector<BasicBlock*> between_warps(const Target& target) const {
        return target.wave_size() > kWarpSize ? find(Group::two_warps, BlockShape::any) : std::vector<BasicBlock*>();
    }

    std::vector<YieldPoints> machines(const Target& target) const {
        std::vector<BasicBlock*> waits = within_warps(BlockShape::any);
        llvm::append_range(waits, between_warps(target));
        return choose_yield_points(function_, waits, spin_loops_, dominators_, cycles_);
    }

private:
    std::vector<BasicBlock*> find(Group group, BlockShape shape) const {
        return find_lane_waits(function_, cycles_, spin_loops_,
                               find_divergent_branches(function_, machine_, group, shape), group);
    }

    llvm::Function& function_;
    const llvm::TargetMachine& machine_;
    llvm::DominatorTree dominators_;
    llvm::CycleInfo cycles_;
    std::vector<const llvm::Cycle*> spin_loops_;
};

}  // namespace

void inline_waiting_functions(llvm::Module& module) {
    for (llvm::Function* function : functions_reaching(module, may_wait)) {
        if (function->hasLocalLinkage()) function->addFnAttr(llvm::Attribute::AlwaysInline);
    }
}

Scheduling schedule_lanes(llvm::Function& function, const llvm::TargetMachine& machine, const Target& target,
                          const Options& options) {
    if (llvm::none_of(llvm::instructions(function), may_wait)) return Scheduling::not_needed;
    if (const Waits waits(function, machine); waits.between_warps(target).empty()) {
        if (waits.within_warps(BlockShape::any).empty()) return Scheduling::not_needed;
        if (!options.ragged_warps && waits.within_warps(BlockShape::whole_warps).empty())
            return Scheduling::not_needed_for_whole_warps;
    }
    isolate_gates(function);
    for (const YieldPoints& points : Waits(function, machine).machines(target))
        make_state_machine(function, target, points);
    return Scheduling::added;
}

}  // namespace zluda::compiler
