#include "compiler/passes/block_barriers.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <cstddef>

#include "compiler/device/named_barriers.h"
#include "compiler/passes/call_graph.h"
#include "compiler/request.h"
#include "compiler/target/grid.h"

namespace zluda::compiler {
namespace {

using namespace ir;
using device::NamedBarriers;

struct Reservation {
    const char* name;
    uint32_t bytes;
};

constexpr Reservation kBarriers{"zluda.barriers", sizeof(NamedBarriers)};
constexpr Reservation kVotes{"zluda.votes", sizeof(uint64_t)};
static_assert(kBarriers.bytes + kVotes.bytes <= kReservedSharedBytes);

constexpr Access kRelaxed{Ordering::relaxed, Scope::block};

Value reserved(Builder& ir, const Reservation& reservation) {
    llvm::Type* type = llvm::ArrayType::get(ir.llvm_type(i8), reservation.bytes);
    return ir.wrap(ir.module().getOrInsertGlobal(reservation.name, type, [&] {
        auto* created = new llvm::GlobalVariable(
            ir.module(), type, false, llvm::GlobalValue::InternalLinkage, llvm::UndefValue::get(type), reservation.name,
            nullptr, llvm::GlobalValue::NotThreadLocal, static_cast<unsigned>(Space::shared));
        created->setAlignment(llvm::Align(alignof(NamedBarriers)));
        return created;
    }));
}

llvm::SetVector<llvm::Function*> functions_using(llvm::Module& module, const Reservation& reservation) {
    const llvm::GlobalVariable* variable = module.getNamedGlobal(reservation.name);
    if (variable == nullptr) return {};
    return functions_reaching(module, [&](llvm::Instruction& instruction) {
        return llvm::any_of(instruction.operands(), [&](const llvm::Use& use) {
            return use->getType()->isPointerTy() && use->stripInBoundsOffsets() == variable;
        });
    });
}

Value leader(const Hardware& hardware) { return trailing_zeros(hardware.active_lanes()); }

Value to_warps(Value threads) { return (threads + (kWarpSize - 1)) / kWarpSize; }

/// Emits code in the middle of a block.
void insert_before(Builder& ir, llvm::BasicBlock::iterator position, const std::function<void()>& emit) {
    llvm::BasicBlock* first_part = position->getParent();
    llvm::BasicBlock* second_part = first_part->splitBasicBlock(position);
    first_part->getTerminator()->eraseFromParent();
    ir.continue_in(first_part);
    emit();
    ir.llvm().CreateBr(second_part);
}

/// One for the whole function, where its lanes come together again.
llvm::ReturnInst* single_return(Builder& ir) {
    llvm::BasicBlock* end = ir.new_block("end");
    for (llvm::BasicBlock& block : ir.function()) {
        if (llvm::isa_and_present<llvm::ReturnInst>(block.getTerminator())) {
            llvm::ReplaceInstWithInst(block.getTerminator(), llvm::BranchInst::Create(end));
        }
    }
    return llvm::ReturnInst::Create(end->getContext(), end);
}

}  // namespace

BlockBarriers::BlockBarriers(llvm::Module& module) : module_(module) {
    uint32_t whole_names = 0;
    uint32_t partial_names = 0;
    for (llvm::Function& function : module) {
        if (const auto kind = sync_kind(&function); !kind || !is_block_wide(*kind)) continue;
        for (llvm::User* call : function.users()) {
            const auto* name = llvm::dyn_cast<llvm::ConstantInt>(call->getOperand(kSyncFirst));
            const auto* threads = llvm::dyn_cast<llvm::ConstantInt>(call->getOperand(kSyncSecond));
            (threads != nullptr && threads->isZero() ? whole_names : partial_names) |=
                name != nullptr ? 1U << (name->getZExtValue() % device::kNamedBarriers) : ~0U;
        }
    }
    any_partial_ = partial_names != 0;
    all_in_software_ = (whole_names & partial_names) != 0;
}

Value BlockBarriers::emit(const Hardware& hardware, SyncKind kind, Value name, Value threads, Value vote) {
    if (!any_partial_) return in_hardware(hardware, kind, vote);
    const auto software = [&] { return in_software(hardware, kind, name, threads, vote); };
    if (all_in_software_) return software();
    return name.builder().if_else(threads == 0, [&] { return in_hardware(hardware, kind, vote); }, software);
}

Value BlockBarriers::in_hardware(const Hardware& hardware, SyncKind kind, Value vote) {
    Builder& ir = vote.builder();
    if (kind != SyncKind::block_count) {
        hardware.block_barrier();
        return ir.word(0);
    }
    // The counter only ever grows, which saves the third barrier that clearing it would take.
    const Value counter = reserved(ir, kVotes);
    const Value before = ir.load(i32, counter, kRelaxed);
    hardware.block_barrier();
    const Value votes = count_ones(hardware.ballot(vote));
    ir.if_then(hardware.lane() == leader(hardware), [&] { ir.atomic(Atomic::add, counter, votes, kRelaxed); });
    hardware.block_barrier();
    return ir.load(i32, counter, kRelaxed) - before;
}

Value BlockBarriers::in_software(const Hardware& hardware, SyncKind kind, Value name, Value threads, Value vote) {
    Builder& ir = vote.builder();
    const Value all_warps = to_warps(threads_in_block(ir));
    const Value votes = count_ones(hardware.ballot(vote));
    const Value speaker = leader(hardware);
    const Variable total = ir.variable(ir.word(0));
    hardware.wave_barrier();
    ir.if_then(hardware.lane() == speaker, [&] {
        total.set(ir.call(
            "zluda_named_barrier", i32,
            {reserved(ir, kBarriers).in_space(Space::generic), name, select(threads == 0, all_warps, to_warps(threads)),
             all_warps, votes, ir.word(kind == SyncKind::block_arrive ? 0 : 1)}));
    });
    hardware.wave_barrier();
    return hardware.shuffle(total.get(), speaker);
}

void BlockBarriers::prepare_kernels(const Target& target) {
    for (const Reservation* reservation : {&kBarriers, &kVotes}) {
        for (llvm::Function* kernel : functions_using(module_, *reservation)) {
            if (kernel->getCallingConv() != llvm::CallingConv::AMDGPU_KERNEL) continue;
            Builder ir(*kernel);
            const Hardware hardware(ir, target);
            const Value memory = reserved(ir, *reservation);
            insert_before(ir, kernel->getEntryBlock().getFirstNonPHIOrDbgOrAlloca(), [&] {
                ir.if_then(thread_number(ir) == 0, [&] {
                    for (unsigned at = 0; at < reservation->bytes; at += 8)
                        ir.store(memory.offset(at), ir.constant(i64, 0));
                });
                hardware.block_barrier();
            });
            if (reservation != &kBarriers) continue;
            insert_before(ir, single_return(ir)->getIterator(), [&] {
                ir.if_then(hardware.lane() == leader(hardware), [&] {
                    ir.atomic(Atomic::add, memory.offset(offsetof(NamedBarriers, ended_warps)), ir.word(1),
                              {Ordering::release, Scope::block});
                });
            });
        }
    }
}

uint32_t reserved_shared_bytes(llvm::Function& kernel) {
    uint32_t bytes = 0;
    for (const Reservation* reservation : {&kBarriers, &kVotes}) {
        if (functions_using(*kernel.getParent(), *reservation).contains(&kernel)) bytes += reservation->bytes;
    }
    return bytes;
}

}  // namespace zluda::compiler
