#include "compiler/passes/freeze_conditions.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

namespace zluda::compiler {

void freeze_conditions(llvm::Function& function) {
    // Poison is only ever the start of a vector that is then filled.
    const auto is_unwritten = [](const llvm::Value* value) {
        return llvm::isa<llvm::UndefValue>(value) && !llvm::isa<llvm::PoisonValue>(value);
    };
    llvm::SetVector<llvm::Instruction*> doubtful;
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
        if (llvm::any_of(instruction.operand_values(), is_unwritten)) doubtful.insert(&instruction);
    }
    for (size_t i = 0; i < doubtful.size(); ++i) {
        llvm::Instruction* instruction = doubtful[i];
        if (llvm::isa<llvm::BranchInst, llvm::SwitchInst>(instruction)) {
            instruction->setOperand(0,
                                    new llvm::FreezeInst(instruction->getOperand(0), "", instruction->getIterator()));
        } else if (!llvm::isa<llvm::FreezeInst, llvm::LoadInst>(instruction)) {
            for (llvm::User* user : instruction->users()) doubtful.insert(llvm::cast<llvm::Instruction>(user));
        }
    }
}

}  // namespace zluda::compiler
