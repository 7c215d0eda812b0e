#include "compiler/passes/lane_waits.h"

#include <llvm/ADT/BitVector.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/passes/call_graph.h"

namespace zluda::compiler {
namespace {

using llvm::BasicBlock;
using llvm::BitVector;
using llvm::Instruction;
using namespace llvm::PatternMatch;

llvm::Value* members(const Instruction& sync) { return sync.getOperand(kSyncMembers); }

bool is_partial_barrier(const Instruction& sync) {
    return is_block_wide(*called_sync_kind(sync)) && !match(sync.getOperand(kSyncSecond), m_Zero());
}

/// No lane of the group gets past it before all others have come to one of its kind.
bool holds_whole_group(const Instruction& sync, Group group) {
    if (group == Group::warp) return match(members(sync), m_AllOnes());
    return is_whole_block_barrier(sync);
}

/// The lanes that activemask names are together already.
bool can_wait(const Instruction& sync) {
    return match(sync.getOperand(kSyncAligned), m_Zero()) &&
           !match(members(sync), m_Intrinsic<llvm::Intrinsic::amdgcn_ballot>());
}

bool can_meet(const Instruction& a, const Instruction& b, Group group) {
    if (group == Group::two_warps) return is_block_wide(*called_sync_kind(a)) && is_block_wide(*called_sync_kind(b));
    if (called_sync_kind(a) != called_sync_kind(b) || !can_wait(a) || !can_wait(b)) return false;
    // Lanes that have just agreed on a mask are in the same round.
    if (&a == &b) return !called_sync_kind(*members(a));
    return members(a) == members(b) || !llvm::isa<llvm::Constant>(members(a)) || !llvm::isa<llvm::Constant>(members(b));
}

bool is_visible_write(const Instruction& instruction) {
    if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
        return store->getPointerAddressSpace() != static_cast<unsigned>(ir::Space::local);
    }
    if (const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction)) {
        return call->getCalledFunction() != nullptr && !call->getCalledFunction()->isDeclaration();
    }
    return llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(instruction);
}

/// A data-flow analysis of what lies ahead of each block, up to the next point that holds the whole group. Its sets
/// have a bit for each sync point, then one for each spin loop, then one for any write to memory.
class WaitAnalysis {
public:
    WaitAnalysis(llvm::Function& function, const llvm::CycleInfo& cycles,
                 const std::vector<const llvm::Cycle*>& spin_loops, Group group)
        : cycles_(cycles), group_(group) {
        for (Instruction& instruction : llvm::instructions(function)) {
            if (!called_sync_kind(instruction)) continue;
            syncs_.push_back(&instruction);
            places_.push_back(instruction.getParent());
        }
        for (const llvm::Cycle* loop : spin_loops) places_.push_back(loop->getHeader());
        write_bit_ = places_.size();
        summarise_blocks(function);
        propagate(function);
    }

    void examine(BasicBlock& branch) {
        for (BasicBlock* one : llvm::successors(&branch)) {
            for (BasicBlock* other : llvm::successors(&branch)) {
                if (one != other) examine(ahead(&branch, one), ahead(&branch, other));
            }
        }
    }

    std::vector<BasicBlock*> waits() { return waits_.takeVector(); }

private:
    struct Ahead {
        BitVector in_this_round;  ///< Without what only another round of a loop reaches.
        BitVector ever;

        bool operator==(const Ahead&) const = default;
        void add(const Ahead& other) {
            in_this_round |= other.in_this_round;
            ever |= other.ever;
        }
    };

    struct BlockFacts {
        BitVector own;
        bool holds_group = false;
        Ahead ahead;
    };

    void summarise_blocks(llvm::Function& function) {
        unsigned sync_number = 0;
        for (BasicBlock& block : function) {
            BlockFacts& facts = blocks_[&block];
            facts.own.resize(write_bit_ + 1);
            for (Instruction& instruction : block) {
                const bool is_sync = called_sync_kind(instruction).has_value();
                const unsigned bit = is_sync ? sync_number++ : write_bit_;
                if (facts.holds_group) continue;
                if (is_sync || is_visible_write(instruction)) facts.own.set(bit);
                // Another warp may be waiting for that arrival, or a third one may before it writes.
                if (is_sync && group_ == Group::two_warps && is_partial_barrier(instruction)) facts.own.set(write_bit_);
                facts.holds_group |= is_sync && holds_whole_group(instruction, group_);
            }
        }
        for (unsigned bit = 0; bit < write_bit_; ++bit) {
            if (bit >= syncs_.size()) blocks_[places_[bit]].own.set(bit);
            for (const llvm::Cycle* cycle = cycles_.getCycle(places_[bit]); cycle != nullptr;
                 cycle = cycle->getParentCycle()) {
                inside_.try_emplace(cycle, write_bit_ + 1).first->second.set(bit);
            }
        }
    }

    Ahead ahead(BasicBlock* from, BasicBlock* to) {
        Ahead result = blocks_[to].ahead;
        for (const llvm::Cycle* cycle = cycles_.getCycle(to); cycle != nullptr; cycle = cycle->getParentCycle()) {
            if (cycle->isEntry(to) && cycle->contains(from)) result.in_this_round.reset(inside_.lookup(cycle));
        }
        return result;
    }

    void propagate(llvm::Function& function) {
        for (bool changed = true; changed;) {
            changed = false;
            for (BasicBlock* block : llvm::post_order(&function)) {
                Ahead updated{blocks_[block].own, blocks_[block].own};
                if (!blocks_[block].holds_group) {
                    for (BasicBlock* next : llvm::successors(block)) updated.add(ahead(block, next));
                }
                changed |= updated != blocks_[block].ahead;
                blocks_[block].ahead = std::move(updated);
            }
        }
    }

    /// Might lanes that went `one` way wait for those that went the `other`?
    void examine(const Ahead& one, const Ahead& other) {
        for (const unsigned bit : one.ever.set_bits()) {
            // The wave itself brings the lanes together at what both sides come to in this round.
            if (bit == write_bit_ || other.in_this_round[bit]) continue;
            const bool is_spin_loop = bit >= syncs_.size();
            if (is_spin_loop || (group_ == Group::two_warps && is_partial_barrier(*syncs_[bit]))) {
                if (other.ever[write_bit_]) waits_.insert(places_[bit]);
                continue;
            }
            if (!one.in_this_round[bit] && other.ever[bit]) continue;
            for (const unsigned partner : other.ever.set_bits()) {
                if (partner >= syncs_.size() || !can_meet(*syncs_[bit], *syncs_[partner], group_)) continue;
                waits_.insert(places_[bit]);
                waits_.insert(places_[partner]);
            }
        }
    }

    const llvm::CycleInfo& cycles_;
    Group group_;
    std::vector<Instruction*> syncs_;
    std::vector<BasicBlock*> places_;  ///< For each bit.
    unsigned write_bit_ = 0;
    llvm::DenseMap<BasicBlock*, BlockFacts> blocks_;
    llvm::DenseMap<const llvm::Cycle*, BitVector> inside_;
    llvm::SetVector<BasicBlock*, std::vector<BasicBlock*>> waits_;
};

}  // namespace

std::vector<BasicBlock*> find_lane_waits(llvm::Function& function, const llvm::CycleInfo& cycles,
                                         const std::vector<const llvm::Cycle*>& spin_loops,
                                         const std::vector<BasicBlock*>& divergent_branches, Group group) {
    WaitAnalysis analysis(function, cycles, spin_loops, group);
    for (BasicBlock* branch : divergent_branches) analysis.examine(*branch);
    return analysis.waits();
}

}  // namespace zluda::compiler
