// The AMD processors that we compile for, and what sets them apart.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace zluda::compiler {

enum class Family : uint8_t { rdna2, rdna3, rdna4, cdna };

struct Target {
    std::string processor;  ///< "gfx942"
    std::string features;   ///< For LLVM: "+sramecc,-xnack"
    Family family{};

    /// CDNA has no 32-lane waves: there, a wave carries two warps.
    unsigned wave_size() const { return family == Family::cdna ? 64 : 32; }
};

/// `name` is as HIP gives it: "gfx942:sramecc+:xnack-". Throws CompileError.
Target find_target(std::string_view name);

}  // namespace zluda::compiler
