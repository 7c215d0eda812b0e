#include "compiler/lower/small_floats.h"

#include <cmath>

#include "compiler/lower/floats.h"

namespace zluda::compiler {
namespace {

using ptx::Type;

constexpr SmallFloat kFormats[] = {
    {Type::e4m3, Type::e4m3x2, 4, 3, 0x7e, 0x7f}, {Type::e5m2, Type::e5m2x2, 5, 2, 0x7b, 0x7f},
    {Type::e2m3, Type::e2m3x2, 2, 3, 0x1f, 0x1f}, {Type::e3m2, Type::e3m2x2, 3, 2, 0x1f, 0x1f},
    {Type::e2m1, Type::e2m1x2, 2, 1, 0x7, 0x7},
};

constexpr int kSingleBias = 127, kSingleMantissaBits = 23;
constexpr int kHalfBias = 15, kHalfMantissaBits = 10;

}  // namespace

const SmallFloat* find_small_float(Type type) {
    for (const SmallFloat& format : kFormats) {
        if (format.scalar == type || format.pair == type) return &format;
    }
    return nullptr;
}

Value encode(const SmallFloat& format, Value single) {
    const Value magnitude = abs(single);
    const unsigned dropped = kSingleMantissaBits - format.mantissa_bits;
    const Value rebiased = magnitude.as(ir::i32) - ((kSingleBias - format.bias()) << kSingleMantissaBits);
    const Value normal = (rebiased + ((1 << (dropped - 1)) - 1) + ((rebiased >> dropped) & 1)) >> dropped;
    // Adding a number whose last bit is worth one subnormal lets the hardware round.
    const double smallest_normal = std::ldexp(1.0, 1 - format.bias());
    const Value subnormal = (magnitude + std::ldexp(smallest_normal, static_cast<int>(dropped))).as(ir::i32) & 0xff;
    const Value code = min(select(magnitude < smallest_normal, subnormal, normal), format.largest);
    return select(single.is_nan(), format.nan, code | (single.sign_bit().resize(32) << (format.bits() - 1)));
}

Value decode(const SmallFloat& format, Value code) {
    // With the mantissas aligned, only the bias is wrong, for subnormals as for the rest.
    const Value magnitude = code.resize(format.bits() - 1).resize(16);
    const Value sign = code.field(format.bits() - 1, 1).resize(16) << 15;
    Value half = ((magnitude << (kHalfMantissaBits - format.mantissa_bits)) | sign).as(ir::f16);
    if (format.bias() == kHalfBias) return half;
    half = half * std::ldexp(1.0, kHalfBias - format.bias());
    if (format.nan == format.largest) return half;
    return select(magnitude == format.nan, canonical_nan(code.builder(), ir::f16), half);
}

}  // namespace zluda::compiler
