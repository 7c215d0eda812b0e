#include "compiler/passes/matrix/half_lines.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/passes/matrix/operations.h"

namespace zluda::compiler {
namespace {

using ir::Value;

constexpr unsigned kHalfWarp = kWarpSize / 2;

void replace_calls(llvm::Function& function, const Target& target, std::string_view name,
                   llvm::function_ref<Value(const Hardware&, Value, Value)> code) {
    std::vector<llvm::Instruction*> calls;
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
        if (is_matrix_call(&instruction, name)) calls.push_back(&instruction);
    }
    if (calls.empty()) return;
    ir::Builder ir(function);
    for (llvm::Instruction* call : calls) {
        ir.llvm().SetInsertPoint(call);
        call->replaceAllUsesWith(
            code(Hardware(ir, target), ir.wrap(call->getOperand(0)), ir.wrap(call->getOperand(1))).get());
        call->eraseFromParent();
    }
}

}  // namespace

Value keep_half(Value low, Value high) { return emit_matrix_call("keep", {low.as(ir::i32), high.as(ir::i32)}); }

Value recover_half(Value kept, bool high) {
    return emit_matrix_call("recover", {kept, kept.builder().word(high ? 1 : 0)});
}

void define_half_lines(llvm::Function& function, const Target& target) {
    replace_calls(function, target, "recover", [](const Hardware& hardware, Value kept, Value half) {
        llvm::Value* source = without_casts(kept.get());
        if (!is_matrix_call(source, "keep"))
            return hardware.shuffle(kept, (hardware.lane() % kHalfWarp) | (half * kHalfWarp));
        return kept.builder().wrap(llvm::cast<llvm::CallInst>(source)->getArgOperand(half.constant() == 0U ? 0 : 1));
    });
    replace_calls(function, target, "keep", [](const Hardware& hardware, Value low, Value high) {
        return select(hardware.lane() < kHalfWarp, low, high);
    });
}

}  // namespace zluda::compiler
