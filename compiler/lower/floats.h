// The parts of floating-point semantics that many instructions share. Most take scalars and packed pairs alike.
#pragma once

#include "compiler/lower/lowering.h"

namespace zluda::compiler {

enum class Arithmetic : uint8_t { add, multiply, fused_multiply_add };

/// From .rn, .rz, .rm or .rp; nearest without one.
Rounding rounding(Lowering& in);

/// Subnormals become zeros of their sign.
Value flush(Value value);
/// Applies the instruction's .ftz to a value that did not come straight from the hardware's arithmetic.
Value flush_if_asked(Lowering& in, Value value);
/// Operand n after .ftz, for an operation that obeys the MODE register.
Value float_input(Lowering& in, unsigned n, ptx::Type type);
/// Applies .sat and .relu.
Value clamp_if_asked(Lowering& in, Value value);

/// The NaN that PTX names where it names one: all bits set but the sign.
Value canonical_nan(ir::Builder& builder, ir::Type type);

/// Of f32 or f64 scalars, in any mode.
Value compute_in_mode(Lowering& in, Arithmetic operation, const std::vector<Value>& operands, FloatMode mode);

/// bf16 as f32, which has its bits and 16 more; other types as they are.
Value widen_brain(Value value);
/// Any float as a wider one, or as itself.
Value widen(Value value, ir::Type type);
/// An f32 or f64 scalar as a narrower float.
Value narrow(Value value, ir::Type type, Rounding rounding);

/// Turns a result that was rounded to nearest into one rounded in any direction, given how its magnitude compares with
/// that of the exact result.
Value redirect(Value nearest, Value too_small, Value too_large, Rounding rounding);

/// A float as mantissa * 2^exponent, with the mantissa in [0.5, 1). Zeros, infinities and NaNs are their own mantissa.
struct SplitFloat {
    Value mantissa;
    Value exponent;
};
SplitFloat split(Value value);
Value scale(Value value, Value exponent);

}  // namespace zluda::compiler
