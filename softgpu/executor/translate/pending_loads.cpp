#include "softgpu/executor/translate/pending_loads.h"

#include <algorithm>

namespace zluda::softgpu {
namespace {

/// The hardware stalls rather than let a counter pass this.
constexpr u32 kLargestCount = 63;

bool is_register(const Operand& operand) {
    return operand.kind == Operand::Kind::vector || operand.kind == Operand::Kind::scalar;
}

bool goes_by(Route route, Route way) { return route == way || route == Route::flat; }

}  // namespace

PendingLoads::Load PendingLoads::place_of(const Operand& operand) {
    const u32 first = 2 * (operand.index + (operand.kind == Operand::Kind::scalar ? kVectorRegisters : 0));
    const u32 begin = first + (operand.part == Operand::Part::high ? 1 : 0);
    return {u16(begin), u16(operand.part == Operand::Part::whole ? first + 2 * operand.count : begin + 1)};
}

void PendingLoads::issue(Route route, const Operand* destination) {
    // A store is counted by vscnt, and no register waits for that.
    const bool counts_as_load = destination && goes_by(route, Route::vector_memory);
    for (Load& load : loads_) {
        if (counts_as_load && goes_by(load.route, Route::vector_memory)) ++load.later_vector_memory;
        if (goes_by(route, Route::lds) && goes_by(load.route, Route::lds)) ++load.later_lds;
    }
    if (destination && is_register(*destination)) {
        Load added = place_of(*destination);
        added.route = route;
        std::erase_if(loads_, [&](const Load& load) { return load.begin == added.begin && load.end == added.end; });
        loads_.push_back(added);
    }
    wait_vector_memory(kLargestCount);
    wait_lds(kLargestCount);
}

// Either wait ends a flat load: a compiler that knows where the address points leaves the other out.

void PendingLoads::wait_vector_memory(u32 count) {
    std::erase_if(loads_, [&](const Load& load) {
        return goes_by(load.route, Route::vector_memory) && load.later_vector_memory >= count;
    });
}

void PendingLoads::wait_lds(u32 count) {
    std::erase_if(loads_, [&](const Load& load) { return goes_by(load.route, Route::lds) && load.later_lds >= count; });
}

void PendingLoads::wait_scalar(u32 count) {
    // Scalar loads return in any order, so only a count of zero says anything about them.
    if (count == 0) std::erase_if(loads_, [](const Load& load) { return load.route == Route::scalar; });
}

bool PendingLoads::conflicts(const Operand& operand, std::optional<Route> written_by) const {
    if (!is_register(operand)) return false;
    const Load place = place_of(operand);
    return std::ranges::any_of(loads_, [&](const Load& load) {
        const bool in_order = written_by && *written_by != Route::scalar &&
                              (goes_by(load.route, *written_by) || *written_by == Route::flat);
        return load.begin < place.end && place.begin < load.end && !in_order;
    });
}

}  // namespace zluda::softgpu
