// PTX's 16 barriers of a block, kept in shared memory.
#pragma once

#include <stdint.h>

namespace zluda::device {

inline constexpr uint32_t kNamedBarriers = 16;

/// At first all zero.
struct NamedBarriers {
    uint64_t states[kNamedBarriers];
    uint32_t ended_warps;
};

}  // namespace zluda::device
