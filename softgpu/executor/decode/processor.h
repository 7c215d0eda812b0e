// The GPUs that can be executed: one of each family.
#pragma once

#include <string_view>

#include "softgpu/executor/wave.h"

namespace zluda::softgpu {

enum class Family : u8 { rdna2, rdna3, rdna4, cdna3 };

struct Processor {
    std::string_view name;
    Family family;
    const char* features;  ///< For LLVM. "true16" names the half of a register that a 16-bit operand is in.

    /// Each vector instruction of a 64-lane wave runs as two halves of kLanes.
    u32 halves() const { return family == Family::cdna3 ? 2 : 1; }
    u32 lanes() const { return halves() * kLanes; }
    /// RDNA4 has fixed behaviour where the others have MODE bits.
    u32 fixed_mode() const { return family == Family::rdna4 ? Mode::kClampsNan | Mode::kQuietsNanPairs : 0; }
};

inline constexpr Processor kProcessors[] = {
    {"gfx1030", Family::rdna2, "+wavefrontsize32"},
    {"gfx1100", Family::rdna3, "+wavefrontsize32,+real-true16"},
    {"gfx1201", Family::rdna4, "+wavefrontsize32,+real-true16"},
    {"gfx942", Family::cdna3, ""},
};

/// Throws std::invalid_argument.
const Processor& find_processor(std::string_view name);

}  // namespace zluda::softgpu
