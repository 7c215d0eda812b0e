// The detail of the steps that move data between lanes by a pattern.
#pragma once

#include "softgpu/executor/wave.h"

namespace zluda::softgpu {

struct Shuffle {
    static constexpr u32 kOutOfRange = ~0U;

    VectorRegister from{};  ///< The lane that each lane reads.
    LaneMask enabled = kAllLanes;
    bool reads_inactive = false;
    bool zero_if_invalid = true;  ///< Otherwise a lane with no valid source is not written.
};

}  // namespace zluda::softgpu
