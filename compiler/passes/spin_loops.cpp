#include "compiler/passes/spin_loops.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>

namespace zluda::compiler {
namespace {

using llvm::Cycle;
using llvm::Instruction;
using llvm::Value;

const Value* without_casts(const Value* value) {
    while (const auto* cast = llvm::dyn_cast<llvm::CastInst>(value)) value = cast->getOperand(0);
    return value;
}

/// Whether each round of the cycle expects what the round before found.
bool retries_with_result(const llvm::AtomicCmpXchgInst& exchange, const Cycle& cycle) {
    const auto* expected = llvm::dyn_cast<llvm::PHINode>(without_casts(exchange.getCompareOperand()));
    if (expected == nullptr || expected->getParent() != cycle.getHeader()) return false;
    return llvm::any_of(expected->incoming_values(), [&](const Value* incoming) {
        const auto* found = llvm::dyn_cast<llvm::ExtractValueInst>(without_casts(incoming));
        return found != nullptr && found->getAggregateOperand() == &exchange;
    });
}

bool changes_in(const Value* value, const Cycle& cycle) {
    llvm::SmallSetVector<const Value*, 16> sources;
    sources.insert(value);
    for (size_t i = 0; i < sources.size(); ++i) {
        const auto* instruction = llvm::dyn_cast<Instruction>(sources[i]);
        if (instruction == nullptr || !cycle.contains(instruction->getParent())) continue;
        if (llvm::isa<llvm::PHINode>(instruction)) return true;
        sources.insert(instruction->value_op_begin(), instruction->value_op_end());
    }
    return false;
}

bool can_leave(const llvm::BasicBlock* block, const Cycle& cycle) {
    return llvm::any_of(llvm::successors(block), [&](const llvm::BasicBlock* next) { return !cycle.contains(next); });
}

/// Follows the poll's result through the cycle: by data, and through branches that set a flag or guard an exit.
bool decides_exit(const Instruction& poll, const Cycle& cycle, const llvm::DominatorTree& dominators) {
    llvm::SmallSetVector<const Instruction*, 16> affected;
    affected.insert(&poll);
    for (size_t i = 0; i < affected.size(); ++i) {
        const Instruction* instruction = affected[i];
        for (const llvm::User* user : instruction->users()) {
            if (const auto* next = llvm::cast<Instruction>(user); cycle.contains(next->getParent()))
                affected.insert(next);
        }
        if (!instruction->isTerminator()) continue;
        const llvm::BasicBlock* branch = instruction->getParent();
        if (can_leave(branch, cycle)) return true;
        for (const llvm::BasicBlock* block : cycle.blocks()) {
            const auto guards = [&](const llvm::BasicBlock* arm) { return dominators.dominates({branch, arm}, block); };
            if (block != branch && !llvm::any_of(llvm::successors(branch), guards)) continue;
            if (can_leave(block, cycle)) return true;
            for (const llvm::BasicBlock* next : llvm::successors(block)) {
                for (const llvm::PHINode& phi : next->phis()) {
                    if (llvm::isa<llvm::ConstantInt>(phi.getIncomingValueForBlock(block))) affected.insert(&phi);
                }
            }
        }
    }
    return false;
}

}  // namespace

bool is_poll(const Instruction& instruction) {
    if (llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(instruction)) return !instruction.use_empty();
    return llvm::isa<llvm::LoadInst>(instruction) && (instruction.isAtomic() || instruction.isVolatile());
}

std::vector<const Cycle*> find_spin_loops(const llvm::CycleInfo& cycles, const llvm::DominatorTree& dominators) {
    std::vector<const Cycle*> found;
    llvm::DenseSet<const Instruction*> explained;  // By an inner loop.
    for (const Cycle* outermost : cycles.toplevel_cycles()) {
        for (const Cycle* cycle : llvm::post_order(outermost)) {
            bool spins = false;
            for (const llvm::BasicBlock* block : cycle->blocks()) {
                for (const Instruction& poll : *block) {
                    if (!is_poll(poll) || explained.contains(&poll)) continue;
                    const auto* exchange = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(&poll);
                    if (exchange != nullptr && retries_with_result(*exchange, *cycle)) continue;
                    // An update that moves on to another address, as in a hash table, does not wait.
                    if (!llvm::isa<llvm::LoadInst>(poll) && changes_in(poll.getOperand(0), *cycle)) continue;
                    if (!decides_exit(poll, *cycle, dominators)) continue;
                    explained.insert(&poll);
                    spins = true;
                }
            }
            if (spins) found.push_back(cycle);
        }
    }
    return found;
}

}  // namespace zluda::compiler
