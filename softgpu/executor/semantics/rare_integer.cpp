// The integer vector instructions that are not worth a build for each kind of host CPU. "NAME clamp" is what NAME
// computes with the clamp modifier.
#include "softgpu/executor/semantics/integers.h"
#include "softgpu/executor/semantics/lanes.h"

namespace zluda::softgpu {
namespace {

using portable::Rows;

template <u32 kBits>
u32 sum_of_differences(u32 a, u32 b, bool skip_zeros = false) {
    u32 sum = 0;
    for (u32 n = 0; n < 32 / kBits; ++n) {
        const u32 x = element<u32, kBits>(a, n);
        const u32 y = element<u32, kBits>(b, n);
        if (y != 0 || !skip_zeros) sum += std::max(x, y) - std::min(x, y);
    }
    return sum;
}

/// The sums for four windows of `a`, one byte apart.
template <bool kSkipZeros, bool kClamp>
u64 four_sums_of_differences(u64 a, u32 b, u64 addends) {
    u64 sums = 0;
    for (u32 n = 0; n < 4; ++n) {
        const u32 sum = sum_of_differences<8>(u32(a >> 8 * n), b, kSkipZeros) + u16(addends >> 16 * n);
        sums |= u64{kClamp ? saturate<u16>(sum) : u16(sum)} << 16 * n;
    }
    return sums;
}

/// Operations that compute an exact result, and then wrap it or clamp it.
template <bool kClamp>
void add_clampable(const Rows& rows) {
    static constexpr auto unsigned_32 = [](i64 exact) { return kClamp ? saturate<u32>(exact) : u32(exact); };
    static constexpr auto signed_32 = [](i64 exact) { return kClamp ? saturate<i32>(exact) : i32(exact); };
    static constexpr auto signed_16 = [](i64 exact) { return kClamp ? saturate<i16>(exact) : i16(exact); };

    rows.rare("v_add_nc_i32#", [](i32 a, i32 b) { return signed_32(i64{a} + b); });
    rows.rare("v_sub_nc_i32#", [](i32 a, i32 b) { return signed_32(i64{a} - b); });
    rows.rare("v_add_nc_i16#", [](i16 a, i16 b) { return signed_16(a + b); });
    rows.rare("v_sub_nc_i16#", [](i16 a, i16 b) { return signed_16(a - b); });
    rows.rare("v_mad_i16#", [](i16 a, i16 b, i16 c) { return signed_16(a * b + c); });
    rows.rare("v_mad_u32_u16#", [](u16 a, u16 b, u32 c) { return unsigned_32(i64{a} * b + c); });
    rows.rare("v_mad_i32_i16#", [](i16 a, i16 b, i32 c) { return signed_32(i64{a} * b + c); });

    rows.rare("v_sad_u8#", [](u32 a, u32 b, u32 c) { return unsigned_32(i64{sum_of_differences<8>(a, b)} + c); });
    rows.rare("v_sad_u16#", [](u32 a, u32 b, u32 c) { return unsigned_32(i64{sum_of_differences<16>(a, b)} + c); });
    rows.rare("v_sad_u32#", [](u32 a, u32 b, u32 c) { return unsigned_32(i64{sum_of_differences<32>(a, b)} + c); });
    rows.rare("v_sad_hi_u8#",
              [](u32 a, u32 b, u32 c) { return unsigned_32((i64{sum_of_differences<8>(a, b)} << 16) + c); });
    rows.rare("v_msad_u8#",
              [](u32 a, u32 b, u32 c) { return unsigned_32(i64{sum_of_differences<8>(a, b, true)} + c); });
    rows.rare("v_qsad_pk_u16_u8#",
              [](u64 a, u32 b, u64 c) { return four_sums_of_differences<false, kClamp>(a, b, c); });
    rows.rare("v_mqsad_pk_u16_u8#",
              [](u64 a, u32 b, u64 c) { return four_sums_of_differences<true, kClamp>(a, b, c); });
}

/// The clamped forms of the common instructions.
void add_clamped(const Rows& rows) {
    static constexpr auto no_more = [](Flagged<u32> sum) { return Flagged<u32>{sum.flag ? ~0U : sum.value, sum.flag}; };
    static constexpr auto no_less = [](Flagged<u32> rest) {
        return Flagged<u32>{rest.flag ? 0 : rest.value, rest.flag};
    };
    static constexpr auto product_24 = [](auto a, auto b) { return i64{low_bits(a, 24)} * low_bits(b, 24); };

    rows.rare("v_add_nc_u32 clamp", [](u32 a, u32 b) { return saturate<u32>(i64{a} + b); });
    rows.rare("v_sub_nc_u32 clamp", [](u32 a, u32 b) { return saturate<u32>(i64{a} - b); });
    rows.rare("v_add_nc_u16 clamp", [](u16 a, u16 b) { return saturate<u16>(a + b); });
    rows.rare("v_sub_nc_u16 clamp", [](u16 a, u16 b) { return saturate<u16>(a - b); });
    rows.rare("v_add_co_u32 clamp", [](u32 a, u32 b) { return no_more(add_with_carry(a, b, false)); });
    rows.rare("v_sub_co_u32 clamp", [](u32 a, u32 b) { return no_less(subtract_with_borrow(a, b, false)); });
    rows.rare("v_add_co_ci_u32 clamp", [](u32 a, u32 b, bool c) { return no_more(add_with_carry(a, b, c)); });
    rows.rare("v_sub_co_ci_u32 clamp", [](u32 a, u32 b, bool c) { return no_less(subtract_with_borrow(a, b, c)); });
    rows.rare("v_mul_u32_u24 clamp", [](u32 a, u32 b) { return saturate<u32>(product_24(a, b)); });
    rows.rare("v_mul_i32_i24 clamp", [](i32 a, i32 b) { return saturate<i32>(product_24(a, b)); });
    rows.rare("v_mad_u32_u24 clamp", [](u32 a, u32 b, u32 c) { return saturate<u32>(product_24(a, b) + c); });
    rows.rare("v_mad_i32_i24 clamp", [](i32 a, i32 b, i32 c) { return saturate<i32>(product_24(a, b) + c); });
    rows.rare("v_mad_u16 clamp", [](u16 a, u16 b, u16 c) { return saturate<u16>(i64{a} * b + c); });
    rows.rare("v_mad_u64_u32 clamp", [](u32 a, u32 b, u64 c) {
        return Flagged<u64>{__builtin_elementwise_add_sat(u64{a} * b, c), u64{a} * b + c < c};
    });
    rows.rare("v_mad_i64_i32 clamp", [](i32 a, i32 b, i64 c) {
        return Flagged<i64>{__builtin_elementwise_add_sat(i64{a} * b, c), c < -(i64{a} * b)};
    });
}

/// The suffix says which of the two sources are signed.
template <typename A, typename B>
void add_dot_products(const Rows& rows) {
    rows.rare("dot2_#", [](u32 a, u32 b, u32 c) { return dot<A, B, 16>(a, b) + c; });
    rows.rare("dot8_#", [](u32 a, u32 b, u32 c) { return dot<A, B, 4>(a, b) + c; });
}

void add_others(const Rows& rows) {
    rows.rare("v_not_b16", [](u16 a) { return u16(~a); });
    rows.rare("v_cls_i32", [](i32 a) { return leading_sign_bits(a); });
    rows.rare("v_bfm_b32", [](u32 width, u32 offset) { return bit_field_mask<u32>(width, offset); });
    rows.rare("v_mul_hi_u32_u24", [](u32 a, u32 b) { return u32(u64{low_bits(a, 24)} * low_bits(b, 24) >> 32); });
    rows.rare("v_mul_hi_i32_i24", [](i32 a, i32 b) { return i32(i64{low_bits(a, 24)} * low_bits(b, 24) >> 32); });
    rows.rare("v_alignbyte_b32",
              [](u32 high, u32 low, u16 count) { return u32((u64{high} << 32 | low) >> count % 4 * 8); });
    rows.rare("v_cvt_pk_u16_u32", [](u32 a, u32 b) { return pack(saturate<u16>(a), saturate<u16>(b)); });
    rows.rare("v_cvt_pk_i16_i32", [](i32 a, i32 b) { return pack(saturate<i16>(a), saturate<i16>(b)); });
    rows.rare("v_sat_pk_u8_i16", [](u32 a) { return u16(saturate<u8>(i16(a)) | saturate<u8>(i16(a >> 16)) << 8); });
    rows.rare("v_lerp_u8", [](u32 a, u32 b, u32 round_up) {
        u32 result = 0;
        for (u32 n = 0; n < 4; ++n) {
            result |= (element<u32, 8>(a, n) + element<u32, 8>(b, n) + (round_up >> 8 * n & 1)) / 2 << 8 * n;
        }
        return result;
    });
}

}  // namespace

void add_rare_integer_operations(OperationTable& table) {
    add_clampable<false>({table});
    add_clampable<true>({table, " clamp"});
    add_clamped({table});
    add_dot_products<u32, u32>({table, "uu"});
    add_dot_products<u32, i32>({table, "ui"});
    add_dot_products<i32, u32>({table, "iu"});
    add_dot_products<i32, i32>({table, "ii"});
    add_others({table});
}

}  // namespace zluda::softgpu
