#include "compiler/passes/state_machine.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <array>
#include <set>

#include "compiler/device/named_barriers.h"
#include "compiler/passes/call_graph.h"
#include "compiler/passes/saved_values.h"
#include "compiler/target/hardware.h"

namespace zluda::compiler {
namespace {

using ir::i32;
using ir::Value;
using llvm::BasicBlock;

/// States from 0 up are resume points.
constexpr int kDone = -1;
int waiting_for(SyncKind kind) { return kDone - 1 - static_cast<int>(kind); }

/// The end of a block that jumps to `resume`, perhaps after a sync point.
struct Yield {
    BasicBlock* from;
    BasicBlock* resume;
    llvm::CallInst* sync = nullptr;
};

class StateMachine {
public:
    StateMachine(llvm::Function& function, const Target& target)
        : ir_(function),
          hardware_(ir_, target),
          state_(ir_.variable(i32)),
          next_(ir_.variable(i32)),
          result_(ir_.variable(i32)) {
        for (ir::Variable& argument : arguments_) argument = ir_.variable(i32);
    }

    void build(const YieldPoints& points) {
        for (const auto& [from, to] : points.edges) {
            yields_.push_back({llvm::SplitBlockPredecessors(to, {from}, ".yield"), to});
        }
        BasicBlock* beginning = points.start->splitBasicBlock(points.start->getTerminator(), "beginning");
        for (llvm::CallInst* sync : points.syncs) split_at(*sync);
        Blocks resumes;
        resumes.insert(beginning);
        for (const Yield& yield : yields_) resumes.insert(yield.resume);

        Blocks region = reachable_from({beginning}, points.exits);
        std::vector<Yield> departures;
        std::vector<BasicBlock*> landings = resumes.getArrayRef();
        for (BasicBlock* exit : points.exits) {
            departures.push_back(depart_to(exit, region));
            landings.push_back(departures.back().resume);
        }
        SavedValues saved(region, landings);

        round_ = ir_.new_block("round");
        next_round_ = ir_.new_block("next_round");
        for (BasicBlock* block : region) {
            if (llvm::succ_empty(block)) finish_in(*block, 0, nullptr, saved);
        }
        for (const auto& [number, departure] : llvm::enumerate(departures))
            finish_in(*departure.from, number, departure.resume, saved);
        for (const Yield& yield : yields_)
            emit_yield(yield, llvm::find(resumes, yield.resume) - resumes.begin(), saved);
        reopen(*points.start);
        saved.forget(ir_.llvm());
        state_.set(0);
        ir_.jump(round_);
        emit_round(resumes.getArrayRef(), departures, saved);
    }

private:
    void split_at(llvm::CallInst& sync) {
        BasicBlock* from = sync.getParent();
        BasicBlock* resume = from->splitBasicBlock(sync.getNextNode(), "resume");
        ir_.llvm().SetInsertPoint(resume, resume->begin());
        sync.replaceAllUsesWith(result_.get().get());
        yields_.push_back({from, resume, &sync});
    }

    void reopen(BasicBlock& block) {
        block.getTerminator()->eraseFromParent();
        ir_.continue_in(&block);
    }

    /// Gathers the region's ways to an exit in one last block of the region.
    static Yield depart_to(BasicBlock* exit, Blocks& region) {
        Blocks ways(llvm::pred_begin(exit), llvm::pred_end(exit));
        ways.remove_if([&](BasicBlock* block) { return !region.contains(block); });
        BasicBlock* last = llvm::SplitBlockPredecessors(exit, ways.getArrayRef(), ".departure");
        region.insert(last);
        return {last, last->splitBasicBlock(last->getTerminator(), "landing")};
    }

    /// Lanes leave through the loop's head alone. Code on a way out of a loop would wait until all lanes had left it.
    void finish_in(BasicBlock& block, size_t exit_number, BasicBlock* landing, SavedValues& saved) {
        reopen(block);
        saved.save(ir_.llvm(), landing);
        state_.set(kDone);
        next_.set(exit_number);
        ir_.jump(next_round_);
    }

    void emit_exits(llvm::ArrayRef<Yield> departures, SavedValues& saved) {
        if (departures.empty()) return ir_.unreachable();
        const auto land = [&](const Yield& departure) {
            saved.restore(ir_.llvm(), departure.resume);
            ir_.jump(departure.resume);
        };
        for (size_t i = 0; i + 1 < departures.size(); ++i) ir_.if_then(next_.get() == i, [&] { land(departures[i]); });
        land(departures.back());
    }

    void emit_yield(const Yield& yield, int64_t resume_state, SavedValues& saved) {
        reopen(*yield.from);
        saved.save(ir_.llvm(), yield.resume);
        if (yield.sync == nullptr) {
            state_.set(resume_state);
        } else {
            const SyncKind kind = *called_sync_kind(*yield.sync);
            for (unsigned i = 0; i < arguments_.size(); ++i) arguments_[i].set(ir_.wrap(yield.sync->getArgOperand(i)));
            state_.set(waiting_for(kind));
            next_.set(resume_state);
            kinds_.insert(kind);
            barriers_have_counts_ |=
                is_block_wide(kind) && ir_.wrap(yield.sync->getArgOperand(kSyncSecond)).constant() != 0U;
            yield.sync->eraseFromParent();
        }
        ir_.jump(next_round_);
    }

    std::vector<Value> operands() const {
        return {arguments_[kSyncFirst].get(), arguments_[kSyncSecond].get(), arguments_[kSyncThird].get()};
    }

    void resume_with(Value result) {
        result_.set(result);
        state_.set(next_.get());
    }

    void emit_meeting(SyncKind kind, Value is_running) {
        const Value is_waiting = state_.get() == waiting_for(kind);
        const Value running = hardware_.ballot(is_running);
        const Value is_partial = barriers_have_counts_ ? arguments_[kSyncSecond].get() != 0 : ir_.boolean(false);
        const Value wave_is_waiting = ~hardware_.any_in_wave(is_running & (~is_waiting | is_partial));
        ir_.if_then(is_waiting, [&] {
            const Value members = arguments_[kSyncMembers].get();
            const auto when_all_have_come = [&](const std::function<void()>& body) {
                ir_.if_then((members & running & ~hardware_.lanes_with_same(members)) == 0, body);
            };
            if (kind != SyncKind::block_barrier && kind != SyncKind::block_count) {
                return when_all_have_come([&] { resume_with(sync_point(kind, members, operands())); });
            }
            // The hardware's barrier stops the whole wave. A partial one is polled, so that another warp of it can go
            // on.
            ir_.if_then(wave_is_waiting,
                        [&] { resume_with(sync_point(kind, members, {ir_.word(0), ir_.word(0), operands()[2]})); });
            if (!barriers_have_counts_) return;
            ir_.if_then(is_partial, [&] {
                when_all_have_come([&] {
                    arguments_[kSyncThird].set(sync_point(SyncKind::block_arrive, members, operands()));
                    state_.set(waiting_for(SyncKind::block_poll));
                });
            });
        });
    }

    void emit_polling() {
        ir_.if_then(state_.get() == waiting_for(SyncKind::block_poll), [&] {
            const Value votes = sync_point(SyncKind::block_poll, ir_.word(kWholeWarp), operands());
            ir_.if_then(votes != device::kStillWaiting, [&] { resume_with(votes); });
        });
    }

    void emit_round(llvm::ArrayRef<BasicBlock*> resumes, llvm::ArrayRef<Yield> departures, SavedValues& saved) {
        ir_.continue_in(round_);
        const Value is_running = state_.get() != kDone;
        ir_.if_then(~hardware_.any_in_wave(is_running), [&] { emit_exits(departures, saved); });
        for (const SyncKind kind : kinds_) emit_meeting(kind, is_running);
        if (barriers_have_counts_) emit_polling();
        for (size_t i = 0; i < resumes.size(); ++i) {
            ir_.if_then(state_.get() == i, [&] {
                saved.restore(ir_.llvm(), resumes[i]);
                ir_.jump(resumes[i]);
            });
        }
        ir_.jump(next_round_);
        ir_.continue_in(next_round_);
        ir_.jump(round_);
    }

    ir::Builder ir_;
    Hardware hardware_;
    ir::Variable state_;
    ir::Variable next_;  ///< The state after the sync point that the lane waits for, or its exit.
    ir::Variable result_;
    std::array<ir::Variable, kSyncArgumentCount> arguments_;
    BasicBlock* round_ = nullptr;
    BasicBlock* next_round_ = nullptr;
    std::vector<Yield> yields_;
    std::set<SyncKind> kinds_;
    bool barriers_have_counts_ = false;  ///< A barrier is cheapest while its thread count is visibly 0.
};

}  // namespace

Blocks reachable_from(llvm::ArrayRef<BasicBlock*> blocks, const Blocks& stops) {
    Blocks found;
    const auto add = [&](BasicBlock* block) {
        if (!stops.contains(block)) found.insert(block);
    };
    llvm::for_each(blocks, add);
    for (size_t i = 0; i < found.size(); ++i) llvm::for_each(llvm::successors(found[i]), add);
    return found;
}

void make_state_machine(llvm::Function& function, const Target& target, const YieldPoints& points) {
    StateMachine(function, target).build(points);
    llvm::EliminateUnreachableBlocks(function);
}

}  // namespace zluda::compiler
