// The floating-point formats as bits. Nothing here branches, so that loops over lanes vectorise. Arithmetic rounds as
// the host is set to: the translator changes that around an instruction when MODE asks for it.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <type_traits>

#include "softgpu/executor/wave.h"

namespace zluda::softgpu {

struct f16 {
    u16 bits;
};

template <typename T>
using BitsOf = std::conditional_t<sizeof(T) == 2, u16, std::conditional_t<sizeof(T) == 4, u32, u64>>;

template <typename T>
struct Format {
    using Bits = BitsOf<T>;
    static constexpr int kMantissaBits = sizeof(T) == 2 ? 10 : sizeof(T) == 4 ? 23 : 52;
    static constexpr Bits kSign = Bits{1} << (8 * sizeof(T) - 1);
    static constexpr Bits kSmallestNormal = Bits{1} << kMantissaBits;
    static constexpr Bits kInfinity = kSign - kSmallestNormal;
    static constexpr Bits kQuiet = kSmallestNormal / 2;
    static constexpr Bits kDefaultNan = kSign | kInfinity | kQuiet;
    static constexpr int kBias = (kInfinity >> kMantissaBits) / 2;
};

template <typename T>
SOFTGPU_INLINE BitsOf<T> to_bits(T value) {
    return std::bit_cast<BitsOf<T>>(value);
}

template <typename T>
SOFTGPU_INLINE T from_bits(BitsOf<T> bits) {
    return std::bit_cast<T>(bits);
}

template <typename T>
SOFTGPU_INLINE BitsOf<T> magnitude(T value) {
    return to_bits(value) & (Format<T>::kSign - 1);
}

template <typename T>
SOFTGPU_INLINE BitsOf<T> sign_bit(T value) {
    return to_bits(value) & Format<T>::kSign;
}

/// The biased field, as in the manual's pseudocode.
template <typename T>
SOFTGPU_INLINE i32 exponent(T value) {
    return i32(magnitude(value) >> Format<T>::kMantissaBits);
}

template <typename T>
SOFTGPU_INLINE bool is_nan(T value) {
    return magnitude(value) > Format<T>::kInfinity;
}

template <typename T>
SOFTGPU_INLINE bool is_finite(T value) {
    return magnitude(value) < Format<T>::kInfinity;
}

template <typename T>
SOFTGPU_INLINE bool is_signalling(T value) {
    return is_nan(value) && !(to_bits(value) & Format<T>::kQuiet);
}

template <typename T>
SOFTGPU_INLINE T quieted(T value) {
    return from_bits<T>(to_bits(value) | Format<T>::kQuiet);
}

template <typename T>
SOFTGPU_INLINE T flushed(T value) {
    const BitsOf<T> dropped = to_bits(value) & Format<T>::kInfinity ? 0 : Format<T>::kSign - 1;
    return from_bits<T>(to_bits(value) & ~dropped);
}

/// For `power` in the range of normal doubles.
SOFTGPU_INLINE f64 power_of_two(i32 power) { return from_bits<f64>(u64(u32(power + 1023)) << 52); }

/// The value in a type that the host computes in. Exact.
SOFTGPU_INLINE f32 widen(f16 value) {
#ifdef __F16C__
    return f32(std::bit_cast<_Float16>(value));
#else
    const u32 shifted = u32{magnitude(value)} << 13;
    const u32 finite = to_bits(from_bits<f32>(shifted) * 0x1p112F);
    const u32 other = shifted | Format<f32>::kInfinity | (is_nan(value) ? Format<f32>::kQuiet : 0);
    return from_bits<f32>(u32{sign_bit(value)} << 16 | (is_finite(value) ? finite : other));
#endif
}
SOFTGPU_INLINE f32 widen(f32 value) { return value; }
SOFTGPU_INLINE f64 widen(f64 value) { return value; }

/// Rounds away the bits that f16 has no room for, by adding a number so large that they fall off its end.
SOFTGPU_INLINE f32 round_to_f16_precision(f64 value) {
    const f64 large = std::copysign(power_of_two(std::clamp(exponent(value) - 1023, -14, 16) + 42), value);
    return f32(std::copysign((value + large) - large, value));
}

SOFTGPU_INLINE f16 to_f16(f32 value) {
#ifdef __F16C__
    return std::bit_cast<f16>(_Float16(value));
#else
    // Scaled like this, f32 overflows exactly when f16 would, and in the direction that the rounding mode gives.
    const f32 scaled = round_to_f16_precision(value) * 0x1p112F;
    const u32 finite = magnitude(scaled * 0x1p-112F * 0x1p-112F) >> 13;
    const u32 other = is_nan(value) ? 0x7e00 | (to_bits(value) >> 13 & 0x3ff) : 0x7c00;
    return {u16(sign_bit(value) >> 16 | (is_finite(scaled) ? finite : other))};
#endif
}
SOFTGPU_INLINE f16 to_f16(f64 value) { return to_f16(round_to_f16_precision(value)); }

/// Rounds once to T.
template <typename T, typename Wide>
SOFTGPU_INLINE T narrow(Wide value) {
    if constexpr (std::is_same_v<T, f16>) {
        return to_f16(value);
    } else {
        return T(value);
    }
}

SOFTGPU_INLINE f32 from_bf16(u32 bits) { return from_bits<f32>(bits << 16); }

/// To nearest even.
SOFTGPU_INLINE u16 to_bf16(f32 value) {
    const u32 bits = to_bits(value);
    return u16((is_nan(value) ? bits | Format<f32>::kQuiet : bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

/// Truncates and saturates; NaN gives 0.
template <typename Integer, typename Float>
SOFTGPU_INLINE Integer to_integer(Float value) {
    using Limits = std::numeric_limits<Integer>;
    constexpr Float kBeyond = Float(u64{Limits::max()} + 1);
    const bool in_range = value > Float(Limits::min()) && value < kBeyond;
    const auto converted = Integer(in_range ? value : 0);
    return value >= kBeyond ? Limits::max() : value <= Float(Limits::min()) ? Limits::min() : converted;
}

/// Orders numbers as they compare, but with -0 below +0.
template <typename T>
SOFTGPU_INLINE auto order_key(T value) {
    return std::make_signed_t<BitsOf<T>>(sign_bit(value) ? ~magnitude(value) : magnitude(value));
}

/// What min and max share: a quiet NaN loses to a number, and in IEEE mode a signalling one wins.
template <typename T>
SOFTGPU_INLINE T select_number(T a, T b, bool a_wins, Mode mode) {
    T result = is_nan(b) || (!is_nan(a) && a_wins) ? a : b;
    result = mode.bits & Mode::kQuietsNanPairs && is_nan(result) ? quieted(result) : result;
    result = mode.ieee() && is_signalling(b) ? quieted(b) : result;
    return mode.ieee() && is_signalling(a) ? quieted(a) : result;
}

template <typename T>
SOFTGPU_INLINE T minimum(T a, T b, Mode mode) {
    return select_number(a, b, order_key(a) < order_key(b), mode);
}

template <typename T>
SOFTGPU_INLINE T maximum(T a, T b, Mode mode) {
    return select_number(a, b, order_key(a) > order_key(b), mode);
}

}  // namespace zluda::softgpu
