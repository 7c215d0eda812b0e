// The loads that hardware might not have finished yet, for the strict mode.
//
// Wait counts count instructions, not lanes, so this depends only on the path that a wave took. The translator follows
// it, and translates code anew when it is reached in another state. The check thus costs nothing while a kernel runs.
#pragma once

#include <compare>
#include <optional>
#include <vector>

#include "softgpu/executor/decode/instruction.h"

namespace zluda::softgpu {

/// The way by which a result comes back. A flat access goes both as vector memory and as LDS.
enum class Route : u8 { vector_memory, lds, flat, scalar };

class PendingLoads {
public:
    /// Records an instruction, and the register that it will write. With no operand at all, it is a store that the
    /// counter of vector loads does not count.
    void issue(Route route, const Operand* destination);

    void wait_vector_memory(u32 count);
    void wait_lds(u32 count);
    void wait_scalar(u32 count);

    /// Whether a load may still write the register. A later load in the same route cannot overtake it.
    bool conflicts(const Operand& operand, std::optional<Route> written_by) const;

    auto operator<=>(const PendingLoads&) const = default;

private:
    struct Load {
        u16 begin;  ///< In halves of registers, with the scalar registers after the vector ones.
        u16 end;
        Route route;
        u8 later_vector_memory = 0;
        u8 later_lds = 0;

        auto operator<=>(const Load&) const = default;
    };

    static Load place_of(const Operand& operand);

    std::vector<Load> loads_;
};

}  // namespace zluda::softgpu
