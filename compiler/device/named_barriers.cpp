#include "compiler/device/named_barriers.h"

namespace {

using zluda::device::NamedBarriers;

struct State {
    uint16_t generation;
    uint16_t arrived_warps;
    uint16_t votes;
    uint16_t last_votes;  ///< Of the generation before.
};

State load(const uint64_t* cell) {
    return __builtin_bit_cast(State, __scoped_atomic_load_n(cell, __ATOMIC_ACQUIRE, __MEMORY_SCOPE_WRKGRP));
}

bool replace(uint64_t* cell, State seen, State next) {
    auto expected = __builtin_bit_cast(uint64_t, seen);
    return __scoped_atomic_compare_exchange_n(cell, &expected, __builtin_bit_cast(uint64_t, next), false,
                                              __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE, __MEMORY_SCOPE_WRKGRP);
}

State released(State state) { return {static_cast<uint16_t>(state.generation + 1), 0, 0, state.votes}; }

}  // namespace

// One lane calls these for its warp.

/// Returns the generation that the warp has joined.
extern "C" [[clang::always_inline]] uint32_t zluda_arrive_at_barrier(NamedBarriers* barriers, uint32_t name,
                                                                     uint32_t expected_warps, uint32_t votes) {
    uint64_t* cell = &barriers->states[name % zluda::device::kNamedBarriers];
    State before{};
    State after{};
    do {
        before = after = load(cell);
        after.arrived_warps += 1;
        after.votes += votes;
    } while (!replace(cell, before, after.arrived_warps >= expected_warps ? released(after) : after));
    return before.generation;
}

/// Returns the votes of all once that generation has been released.
extern "C" [[clang::always_inline]] uint32_t zluda_poll_barrier(NamedBarriers* barriers, uint32_t name,
                                                                uint32_t expected_warps, uint32_t generation,
                                                                uint32_t warps_in_block) {
    uint64_t* cell = &barriers->states[name % zluda::device::kNamedBarriers];
    const State state = load(cell);
    if (state.generation != generation) return state.last_votes;
    // Nobody waits for warps that have ended.
    const uint32_t ended = __scoped_atomic_load_n(&barriers->ended_warps, __ATOMIC_ACQUIRE, __MEMORY_SCOPE_WRKGRP);
    if (state.arrived_warps + ended >= warps_in_block && expected_warps >= warps_in_block) {
        replace(cell, state, released(state));
    }
    __builtin_amdgcn_s_sleep(1);
    return zluda::device::kStillWaiting;
}
