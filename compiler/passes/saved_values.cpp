#include "compiler/passes/saved_values.h"

#include <llvm/ADT/BitVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/Local.h>

namespace zluda::compiler {
namespace {

using llvm::AllocaInst;
using llvm::BasicBlock;
using llvm::Instruction;

std::vector<AllocaInst*> move_to_stack(const llvm::SetVector<BasicBlock*>& region) {
    std::vector<Instruction*> escaping;
    std::vector<llvm::PHINode*> phis;
    for (BasicBlock* block : region) {
        for (Instruction& instruction : *block) {
            const auto is_elsewhere = [&](const llvm::User* user) {
                return llvm::isa<llvm::PHINode>(user) || llvm::cast<Instruction>(user)->getParent() != block;
            };
            if (llvm::any_of(instruction.users(), is_elsewhere)) escaping.push_back(&instruction);
            if (auto* phi = llvm::dyn_cast<llvm::PHINode>(&instruction)) phis.push_back(phi);
        }
    }
    std::vector<AllocaInst*> homes;
    homes.reserve(escaping.size() + phis.size());
    for (Instruction* instruction : escaping) homes.push_back(llvm::DemoteRegToStack(*instruction));
    for (llvm::PHINode* phi : phis) homes.push_back(llvm::DemotePHIToStack(phi));
    std::erase(homes, nullptr);
    return homes;
}

/// The blocks at whose start the value in `home` will still be read.
llvm::SetVector<BasicBlock*> live_blocks(AllocaInst& home) {
    llvm::DenseMap<BasicBlock*, Instruction*> first_access;
    llvm::DenseSet<BasicBlock*> writers;
    for (llvm::User* user : home.users()) {
        auto* access = llvm::cast<Instruction>(user);
        Instruction*& first = first_access[access->getParent()];
        if (first == nullptr || access->comesBefore(first)) first = access;
        if (llvm::isa<llvm::StoreInst>(access)) writers.insert(access->getParent());
    }
    llvm::SetVector<BasicBlock*> live;
    for (const auto& [block, access] : first_access) {
        if (llvm::isa<llvm::LoadInst>(access)) live.insert(block);
    }
    for (size_t i = 0; i < live.size(); ++i) {
        for (BasicBlock* before : llvm::predecessors(live[i])) {
            if (!writers.contains(before)) live.insert(before);
        }
    }
    return live;
}

void copy(ir::LlvmBuilder& builder, AllocaInst* to, AllocaInst* from) {
    builder.CreateStore(builder.CreateLoad(from->getAllocatedType(), from), to);
}

}  // namespace

SavedValues::SavedValues(const llvm::SetVector<BasicBlock*>& region, llvm::ArrayRef<BasicBlock*> resumes) {
    struct Slot {
        AllocaInst* storage;
        llvm::BitVector taken_at;
    };
    std::vector<Slot> slots;
    for (AllocaInst* home : move_to_stack(region)) {
        const llvm::SetVector<BasicBlock*> live = live_blocks(*home);
        llvm::BitVector needed_at(resumes.size());
        for (size_t i = 0; i < resumes.size(); ++i) needed_at[i] = live.contains(resumes[i]);
        if (needed_at.none()) continue;

        auto slot = llvm::find_if(slots, [&](const Slot& candidate) {
            return candidate.storage->getAllocatedType() == home->getAllocatedType() &&
                   !candidate.taken_at.anyCommon(needed_at);
        });
        if (slot == slots.end()) {
            auto* storage =
                new AllocaInst(home->getAllocatedType(), home->getAddressSpace(), "slot", home->getIterator());
            slot = slots.insert(slot, {storage, {}});
            slots_.push_back(storage);
        }
        slot->taken_at |= needed_at;
        for (const unsigned i : needed_at.set_bits()) saved_at_[resumes[i]].push_back({home, slot->storage});
    }
}

void SavedValues::forget(ir::LlvmBuilder& builder) const {
    for (AllocaInst* slot : slots_) builder.CreateStore(llvm::UndefValue::get(slot->getAllocatedType()), slot);
}

void SavedValues::save(ir::LlvmBuilder& builder, BasicBlock* resume) {
    for (const Saved& saved : saved_at_[resume]) copy(builder, saved.slot, saved.home);
}

void SavedValues::restore(ir::LlvmBuilder& builder, BasicBlock* resume) {
    for (const Saved& saved : saved_at_[resume]) copy(builder, saved.home, saved.slot);
}

}  // namespace zluda::compiler
