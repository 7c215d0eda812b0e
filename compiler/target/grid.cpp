#include "compiler/target/grid.h"

#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/target/hardware.h"

namespace zluda::compiler {
namespace {

using namespace ir;
namespace id = llvm::Intrinsic;

// Offsets in the hidden arguments of code object version 5.
constexpr unsigned kBlockCounts = 0;
constexpr unsigned kGroupSizes = 12;

/// Always a whole word: the scalar unit loads nothing less.
Value hidden_word(Builder& ir, unsigned offset) {
    const Value hidden = ir.intrinsic(id::amdgcn_implicitarg_ptr, pointer(Space::constant));
    return ir.load(i32, hidden.offset(offset), {.invariant = true});
}

}  // namespace

Value thread_index(Builder& ir, unsigned axis) {
    constexpr id::ID kAxes[] = {id::amdgcn_workitem_id_x, id::amdgcn_workitem_id_y, id::amdgcn_workitem_id_z};
    return ir.intrinsic(kAxes[axis], i32);
}

Value block_index(Builder& ir, unsigned axis) {
    constexpr id::ID kAxes[] = {id::amdgcn_workgroup_id_x, id::amdgcn_workgroup_id_y, id::amdgcn_workgroup_id_z};
    return ir.intrinsic(kAxes[axis], i32);
}

Value block_size(Builder& ir, unsigned axis) {
    return hidden_word(ir, kGroupSizes + axis / 2 * 4).field(axis % 2 * 16, 16).resize(32);
}

Value grid_size(Builder& ir, unsigned axis) { return hidden_word(ir, kBlockCounts + 4 * axis); }

Value thread_number(Builder& ir) {
    return (thread_index(ir, 2) * block_size(ir, 1) + thread_index(ir, 1)) * block_size(ir, 0) + thread_index(ir, 0);
}

Value threads_in_block(Builder& ir) { return block_size(ir, 0) * block_size(ir, 1) * block_size(ir, 2); }

Value to_warps(Value threads) { return (threads + (kWarpSize - 1)) / kWarpSize; }

bool is_block_width(const llvm::Value* value) {
    using namespace llvm::PatternMatch;
    const auto sizes = m_Load(m_PtrAdd(m_Intrinsic<id::amdgcn_implicitarg_ptr>(), m_SpecificInt(kGroupSizes)));
    return match(value, m_And(sizes, m_SpecificInt(0xffff)));
}

Value nanoseconds(Builder& ir) { return ir.intrinsic(id::readsteadycounter, i64) * kNanosecondsPerTick; }

}  // namespace zluda::compiler
