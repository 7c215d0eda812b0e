#include "compiler/passes/limit_fusion.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

namespace zluda::compiler {
namespace {

using namespace llvm::PatternMatch;

bool feeds_only_sums(const llvm::Value& product) {
    return llvm::all_of(product.users(), [](const llvm::User* user) {
        if (match(user, m_CombineOr(m_FNeg(m_Value()), m_FCanonicalize(m_Value())))) return feeds_only_sums(*user);
        return match(user, m_CombineOr(m_FAdd(m_Value(), m_Value()), m_FSub(m_Value(), m_Value()))) &&
               llvm::cast<llvm::Instruction>(user)->hasAllowContract();
    });
}

}  // namespace

void limit_fusion(llvm::Function& function) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
        if (instruction.getOpcode() != llvm::Instruction::FMul) continue;
        if (!feeds_only_sums(instruction)) {
            instruction.setHasAllowContract(false);
            continue;
        }
        // The flush that .ftz put behind the product would keep it from fusing, and the sums flush it anyway.
        for (llvm::User* user : llvm::to_vector(instruction.users())) {
            if (match(user, m_FCanonicalize(m_Value()))) user->replaceAllUsesWith(&instruction);
        }
    }
}

}  // namespace zluda::compiler
