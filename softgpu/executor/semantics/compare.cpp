// The vector comparisons from which the translator makes all others, by swapping the sources or inverting the result.
#include "softgpu/executor/semantics/lanes.h"

namespace zluda::softgpu::SOFTGPU_VARIANT {
namespace {

template <typename T>
SOFTGPU_INLINE auto number(T value) {
    if constexpr (std::is_same_v<T, f16>) {
        return widen(value);
    } else {
        return value;
    }
}

/// The bit of v_cmp_class's mask that stands for the value.
template <typename T>
SOFTGPU_INLINE u32 class_of(T value) {
    if (is_nan(value)) return is_signalling(value) ? 0 : 1;
    const u32 from_zero = !is_finite(value) ? 3 : exponent(value) != 0 ? 2 : magnitude(value) != 0 ? 1 : 0;
    return sign_bit(value) ? 5 - from_zero : 6 + from_zero;
}

template <typename T>
void add_orderings(const Rows& rows) {
    const auto add = [&](const char* name, auto function) {
        if constexpr (sizeof(T) == 4) {
            rows.hot(name, function);
        } else {
            rows.common(name, function);
        }
    };
    add("v_cmp_lt_#", [](T a, T b) { return number(a) < number(b); });
    add("v_cmp_eq_#", [](T a, T b) { return number(a) == number(b); });
    if constexpr (!std::is_integral_v<T>) add("v_cmp_le_#", [](T a, T b) { return number(a) <= number(b); });
}

template <typename T>
void add_float_comparisons(const Rows& rows) {
    add_orderings<T>(rows);
    rows.common("v_cmp_lg_#", [](T a, T b) { return std::islessgreater(number(a), number(b)); });
    rows.common("v_cmp_u_#", [](T a, T b) { return is_nan(a) || is_nan(b); });
    using Mask = std::conditional_t<sizeof(T) == 2, u16, u32>;
    rows.common(
        "v_cmp_class_#", [](T a, Mask classes) { return (classes >> class_of(a) & 1) != 0; }, kKeepsInputDenormals);
}

}  // namespace

void add_comparisons(OperationTable& table) {
    add_orderings<u16>({table, "u16"});
    add_orderings<i16>({table, "i16"});
    add_orderings<u32>({table, "u32"});
    add_orderings<i32>({table, "i32"});
    add_orderings<u64>({table, "u64"});
    add_orderings<i64>({table, "i64"});
    add_float_comparisons<f16>({table, "f16"});
    add_float_comparisons<f32>({table, "f32"});
    add_float_comparisons<f64>({table, "f64"});
}

}  // namespace zluda::softgpu::SOFTGPU_VARIANT
