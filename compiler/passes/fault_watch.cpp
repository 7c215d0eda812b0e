#include "compiler/passes/fault_watch.h"

#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/abi/device_runtime.h"
#include "compiler/lower/module_lowering.h"
#include "compiler/passes/device_library.h"
#include "compiler/passes/spin_loops.h"

namespace zluda::compiler {
namespace {

/// The edges that start another round, so that a wait which ends at once costs nothing.
std::vector<std::pair<llvm::BasicBlock*, llvm::BasicBlock*>> spin_edges(llvm::Function& function) {
    const llvm::DominatorTree dominators(function);
    llvm::CycleInfo cycles;
    cycles.compute(function);
    llvm::SetVector<std::pair<llvm::BasicBlock*, llvm::BasicBlock*>> edges;
    for (const llvm::Cycle* loop : find_spin_loops(cycles, dominators)) {
        for (llvm::BasicBlock* from : llvm::predecessors(loop->getHeader())) {
            if (loop->contains(from)) edges.insert({from, loop->getHeader()});
        }
    }
    return {edges.begin(), edges.end()};
}

}  // namespace

void end_waits_on_fault(llvm::Module& module, size_t status_import) {
    const llvm::Function* end_wave = llvm::Intrinsic::getDeclarationIfExists(&module, llvm::Intrinsic::amdgcn_endpgm);
    if (end_wave == nullptr || end_wave->use_empty()) return;
    for (llvm::Function& function : module) {
        if (function.isDeclaration() || is_from_device_library(function)) continue;
        ir::Builder ir(function);
        for (const auto& [from, header] : spin_edges(function)) {
            ir.llvm().SetInsertPoint(llvm::SplitBlockPredecessors(header, {from}, ".watch")->getTerminator());
            const ir::Value slot =
                ir.wrap(module.getNamedGlobal(kImportTable)).offset(status_import * sizeof(uint64_t));
            const ir::Value status = ir.load(ir::pointer(ir::Space::global), slot, {.invariant = true});
            const ir::Value fault =
                ir.load(ir::i32, status.offset(offsetof(abi::Status, fault)), {ir::Ordering::relaxed});
            ir.llvm().SetInsertPoint(
                llvm::SplitBlockAndInsertIfThen((fault != 0).get(), ir.llvm().GetInsertPoint(), false));
            ir.intrinsic(llvm::Intrinsic::amdgcn_endpgm, ir::nothing);
        }
    }
}

}  // namespace zluda::compiler
