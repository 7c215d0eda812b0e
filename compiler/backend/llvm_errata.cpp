#include "compiler/backend/llvm_errata.h"

#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Pass.h>

namespace zluda::compiler {
namespace {

/// StructurizeCFG moves a free instruction (an address offset, a truncation) out of an "else" block when a phi behind
/// the block takes it. It then puts the value on only one of the ways into the block, so lanes that come another way
/// get garbage. An empty block between the instruction and the phi hides the pattern.
bool separate_free_values(llvm::BasicBlock& block, const llvm::TargetTransformInfo& costs) {
    const auto takes_free_value = [&](const llvm::PHINode& phi) {
        const auto* value = llvm::dyn_cast<llvm::Instruction>(phi.getIncomingValueForBlock(&block));
        return value != nullptr && value->getParent() == &block && !llvm::isa<llvm::PHINode>(value) &&
               costs.getInstructionCost(value, llvm::TargetTransformInfo::TCK_Latency) == 0;
    };
    llvm::BasicBlock* next = block.getSingleSuccessor();
    if (next == nullptr || llvm::none_of(next->phis(), takes_free_value)) return false;
    block.splitBasicBlock(block.getTerminator());
    return true;
}

/// A ballot of `fcmp one` is selected as v_cmp_neq, which is true for a NaN. So the NaNs are masked out.
bool mask_unordered_lanes(llvm::Instruction& instruction) {
    auto* ballot = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (ballot == nullptr || ballot->getIntrinsicID() != llvm::Intrinsic::amdgcn_ballot) return false;
    const auto* comparison = llvm::dyn_cast<llvm::FCmpInst>(ballot->getArgOperand(0));
    if (comparison == nullptr || comparison->getPredicate() != llvm::CmpInst::FCMP_ONE) return false;

    llvm::IRBuilder<> builder(ballot);
    const auto lanes_with = [&](llvm::CmpInst::Predicate predicate) {
        llvm::Value* holds = builder.CreateFCmp(predicate, comparison->getOperand(0), comparison->getOperand(1));
        return builder.CreateCall(ballot->getCalledFunction(), {holds});
    };
    llvm::Value* unequal = lanes_with(llvm::CmpInst::FCMP_UNE);
    ballot->replaceAllUsesWith(builder.CreateAnd(unequal, lanes_with(llvm::CmpInst::FCMP_ORD)));
    ballot->eraseFromParent();
    return true;
}

/// `(x + y) + carry` is selected as one add with carry, whose carry out is then that of the whole sum, not that of the
/// last addition; likewise for subtraction. That is right only if the first overflow is part of the chain too.
bool spell_out_lone_carry(llvm::Instruction& instruction) {
    using namespace llvm::PatternMatch;
    auto* operation = llvm::dyn_cast<llvm::WithOverflowInst>(&instruction);
    if (operation == nullptr || operation->isSigned() || operation->getBinaryOp() == llvm::Instruction::Mul)
        return false;
    const bool adds = operation->getBinaryOp() == llvm::Instruction::Add;
    llvm::Value* number = operation->getLHS();
    llvm::Value* step = operation->getRHS();
    llvm::Value* carry = nullptr;
    const auto is_carry = [&](llvm::Value* value) {
        return match(value, m_ZExt(m_Value(carry))) && carry->getType()->isIntegerTy(1);
    };
    if (adds && is_carry(number)) std::swap(number, step);
    if (!is_carry(step) || llvm::isa<llvm::ExtractValueInst>(number)) return false;

    llvm::IRBuilder<> builder(operation);
    llvm::Value* result = builder.CreateBinOp(operation->getBinaryOp(), number, step);
    llvm::Value* wraps = builder.CreateAnd(carry, builder.CreateIsNull(adds ? result : number));
    llvm::Value* pair = builder.CreateInsertValue(llvm::PoisonValue::get(operation->getType()), result, 0);
    operation->replaceAllUsesWith(builder.CreateInsertValue(pair, wraps, 1));
    operation->eraseFromParent();
    return true;
}

class Cures : public llvm::FunctionPass {
public:
    Cures() : FunctionPass(identity_) {}

    void getAnalysisUsage(llvm::AnalysisUsage& usage) const override {
        usage.addRequired<llvm::TargetTransformInfoWrapperPass>();
    }

    bool runOnFunction(llvm::Function& function) override {
        const llvm::TargetTransformInfo& costs = getAnalysis<llvm::TargetTransformInfoWrapperPass>().getTTI(function);
        bool changed = false;
        for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
            changed |= mask_unordered_lanes(instruction) || spell_out_lone_carry(instruction);
        }
        for (llvm::BasicBlock& block : function) changed |= separate_free_values(block, costs);
        return changed;
    }

private:
    static inline char identity_ = 0;
};

}  // namespace

void GuardedPassManager::add(llvm::Pass* pass) {
    // No earlier, since the back end's own passes create these patterns too.
    if (pass->getPassName() == "Structurize control flow") PassManager::add(new Cures);
    PassManager::add(pass);
}

}  // namespace zluda::compiler
