// Floats of 8, 6 and 4 bits, which LLVM has no types for.
#pragma once

#include "compiler/lower/lowering.h"

namespace zluda::compiler {

struct SmallFloat {
    ptx::Type scalar;
    ptx::Type pair;
    unsigned exponent_bits;
    unsigned mantissa_bits;
    unsigned largest;  ///< The code of the largest finite number.
    unsigned nan;      ///< What a NaN becomes; formats without one take `largest`.

    unsigned bits() const { return 1 + exponent_bits + mantissa_bits; }
    int bias() const { return (1 << (exponent_bits - 1)) - 1; }
};

/// Null unless `type` is such a float or a pair of them.
const SmallFloat* find_small_float(ptx::Type type);

/// An f32 to its code in an i32, to nearest even, saturating at the largest finite number.
Value encode(const SmallFloat& format, Value single);

/// A code in the low bits of an integer to the f16 of the same value.
Value decode(const SmallFloat& format, Value code);

}  // namespace zluda::compiler
