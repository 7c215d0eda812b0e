// What a WMMA step needs beyond its registers.
#pragma once

#include "softgpu/executor/wave.h"

namespace zluda::softgpu {

struct MatrixOptions {
    /// For A and B: the sign bits to flip in each dword. For integers, nonzero means signed.
    u32 negate[2] = {};
    bool negate_c = false;
    bool absolute_c = false;
    bool constant_c = false;  ///< C is the step's third scalar source.
    bool high_half = false;   ///< Where 16-bit elements of C and D are.
    bool clamp = false;
    bool check_copies = false;  ///< Report an upper half-wave that does not repeat A and B.
};

}  // namespace zluda::softgpu
