// The scalar ALU. As with the vector instructions, a function's signature describes its instruction: a `bool`
// parameter is SCC, and so is a `bool` result or the flag of a Flagged one.
#include <utility>

#include "softgpu/executor/semantics/integers.h"

namespace zluda::softgpu {
namespace {

template <typename T>
constexpr Type kTypeOf = std::is_same_v<T, bool> ? Type::none
                         : sizeof(T) == 4        ? Type::b32
                         : std::is_signed_v<T>   ? Type::i64
                                                 : Type::u64;
template <typename T>
constexpr Type kTypeOf<Flagged<T>> = kTypeOf<T>;

template <typename T>
T read(const Wave& wave, const Step* step, size_t number) {
    if constexpr (std::is_same_v<T, bool>) return wave.scalar[kScc] != 0;
    return wave.scalar_source<T>(step, number);
}

void write(Wave& wave, const Step* /*step*/, bool flag) { wave.scalar[kScc] = flag; }

template <typename T>
void write(Wave& wave, const Step* step, T value) {
    wave.write_scalar(step->destination, value);
}

template <typename T>
void write(Wave& wave, const Step* step, Flagged<T> result) {
    write(wave, step, result.value);
    write(wave, step, result.flag);
}

template <typename Function, typename Call = decltype(&Function::operator())>
struct ScalarOperation;

template <typename Function, typename Result, typename... Sources>
struct ScalarOperation<Function, Result (Function::*)(Sources...) const> {
    static void run(Wave& wave, const Step* step) {
        [&]<size_t... kNumber>(std::index_sequence<kNumber...>) {
            write(wave, step, Function{}(read<Sources>(wave, step, kNumber)...));
        }(std::index_sequence_for<Sources...>{});
        SOFTGPU_CONTINUE(wave, step + 1);
    }

    static constexpr Operation kDescription{
        .handlers = {run}, .result = kTypeOf<Result>, .sources = {kTypeOf<Sources>...}};
};

/// EXEC = Function(source, EXEC); the destination gets the old EXEC or the new.
template <typename T, typename Function, bool kSavesOld>
void change_exec(Wave& wave, const Step* step) {
    const T old_exec = wave.read_scalar<T>(kExec);
    const T new_exec = Function{}(wave.scalar_source<T>(step, 0), old_exec);
    wave.write_scalar(kExec, new_exec);
    write(wave, step, Flagged<T>{kSavesOld ? old_exec : new_exec, new_exec != 0});
    SOFTGPU_CONTINUE(wave, step + 1);
}

/// Adds rows to the table. A '#' in a name stands for `suffix`.
struct Rows {
    OperationTable& table;
    const char* suffix = "";

    template <typename Function>
    void add(const char* name, Function) const {
        table.add(name, suffix, ScalarOperation<Function>::kDescription);
    }

    template <typename T, bool kSavesOld, typename Function>
    void add_exec(const char* name, Function) const {
        static constexpr Operation kDescription{
            .handlers = {change_exec<T, Function, kSavesOld>}, .result = kTypeOf<T>, .sources = {kTypeOf<T>}};
        table.add(name, suffix, kDescription);
    }
};

/// Most instructions set SCC to whether the result is not zero.
template <typename T>
Flagged<T> tested(T value) {
    return {value, value != 0};
}

Flagged<u32> with_carry(u64 exact) { return {u32(exact), exact > UINT32_MAX}; }
Flagged<i32> with_overflow(i64 exact) { return {i32(exact), exact != i32(exact)}; }
u32 absolute(u32 value) { return i32(value) < 0 ? -value : value; }

template <typename T>
T bit_field(T value, u32 field) {
    return low_bits(value >> field % kWidth<T>, std::min(field >> 16 & 0x7f, kWidth<T>));
}

/// Gives `pattern`, at `stride` bits a group, for each group of four bits that has one set.
template <typename T>
T for_each_quad(T value, T pattern, u32 stride) {
    T result = 0;
    for (u32 quad = 0; quad < kWidth<T> / 4; ++quad) result |= (value >> 4 * quad & 0xf ? pattern : 0) << stride * quad;
    return result;
}

template <typename T, typename Function>
void add_logic(const Rows& rows, const char* name, const char* saving_name, Function function) {
    rows.add(name, [](T a, T b) { return tested(Function{}(a, b)); });
    rows.add_exec<T, true>(saving_name, function);
}

template <typename T>
void add_bitwise(const Rows& rows) {
    using Signed = std::make_signed_t<T>;
    const auto and_not0 = [](T a, T b) { return ~a & b; };
    const auto and_not1 = [](T a, T b) { return a & ~b; };
    add_logic<T>(rows, "s_and_b#", "s_and_saveexec_b#", [](T a, T b) { return a & b; });
    add_logic<T>(rows, "s_or_b#", "s_or_saveexec_b#", [](T a, T b) { return a | b; });
    add_logic<T>(rows, "s_xor_b#", "s_xor_saveexec_b#", [](T a, T b) { return a ^ b; });
    add_logic<T>(rows, "s_nand_b#", "s_nand_saveexec_b#", [](T a, T b) { return ~(a & b); });
    add_logic<T>(rows, "s_nor_b#", "s_nor_saveexec_b#", [](T a, T b) { return ~(a | b); });
    add_logic<T>(rows, "s_xnor_b#", "s_xnor_saveexec_b#", [](T a, T b) { return ~(a ^ b); });
    add_logic<T>(rows, "s_and_not1_b#", "s_and_not1_saveexec_b#", and_not1);
    add_logic<T>(rows, "s_or_not1_b#", "s_or_not1_saveexec_b#", [](T a, T b) { return a | ~b; });
    rows.add_exec<T, true>("s_and_not0_saveexec_b#", and_not0);
    rows.add_exec<T, true>("s_or_not0_saveexec_b#", [](T a, T b) { return ~a | b; });
    rows.add_exec<T, false>("s_and_not0_wrexec_b#", and_not0);
    rows.add_exec<T, false>("s_and_not1_wrexec_b#", and_not1);

    rows.add("s_mov_b#", [](T a) { return a; });
    rows.add("s_cselect_b#", [](T a, T b, bool scc) { return scc ? a : b; });
    rows.add("s_not_b#", [](T a) { return tested(~a); });
    rows.add("s_lshl_b#", [](T a, u32 count) { return tested(a << count % kWidth<T>); });
    rows.add("s_lshr_b#", [](T a, u32 count) { return tested(a >> count % kWidth<T>); });
    rows.add("s_ashr_i#", [](Signed a, u32 count) { return tested(a >> count % kWidth<T>); });
    rows.add("s_bfe_u#", [](T a, u32 field) { return tested(bit_field(a, field)); });
    rows.add("s_bfe_i#", [](Signed a, u32 field) { return tested(bit_field(a, field)); });
    rows.add("s_bfm_b#", [](u32 width, u32 offset) { return bit_field_mask<T>(width, offset); });
    rows.add("s_brev_b#", [](T a) { return __builtin_elementwise_bitreverse(a); });
    rows.add("s_bcnt0_i32_b#", [](T a) { return tested(std::popcount(~a)); });
    rows.add("s_bcnt1_i32_b#", [](T a) { return tested(std::popcount(a)); });
    rows.add("s_ctz_i32_b#", [](T a) { return trailing_zeros(a); });
    rows.add("s_ff0_i32_b#", [](T a) { return trailing_zeros(~a); });
    rows.add("s_clz_i32_u#", [](T a) { return leading_zeros(a); });
    rows.add("s_bitcmp0_b#", [](T a, u32 bit) { return (a >> bit % kWidth<T> & 1) == 0; });
    rows.add("s_bitcmp1_b#", [](T a, u32 bit) { return (a >> bit % kWidth<T> & 1) == 1; });
    rows.add("s_quadmask_b#", [](T a) { return tested(for_each_quad<T>(a, 1, 1)); });
    rows.add("s_wqm_b#", [](T a) { return tested(for_each_quad<T>(a, 0xf, 4)); });

    // A source beyond those that the assembler shows is the destination's old value.
    rows.add("s_cmov_b#", [](T a, T old, bool scc) { return scc ? a : old; });
    rows.add("s_bitset0_b#", [](u32 bit, T old) { return old & ~(T{1} << bit % kWidth<T>); });
    rows.add("s_bitset1_b#", [](u32 bit, T old) { return old | T{1} << bit % kWidth<T>; });
}

template <typename T>
void add_orderings(const Rows& rows) {
    rows.add("s_cmp_eq_#", [](T a, T b) { return a == b; });
    rows.add("s_cmp_lg_#", [](T a, T b) { return a != b; });
    if constexpr (sizeof(T) == 4) {
        rows.add("s_cmp_lt_#", [](T a, T b) { return a < b; });
        rows.add("s_cmp_le_#", [](T a, T b) { return a <= b; });
        rows.add("s_cmp_gt_#", [](T a, T b) { return a > b; });
        rows.add("s_cmp_ge_#", [](T a, T b) { return a >= b; });
        rows.add("s_min_#", [](T a, T b) { return Flagged<T>{std::min(a, b), a < b}; });
        rows.add("s_max_#", [](T a, T b) { return Flagged<T>{std::max(a, b), a >= b}; });
    }
}

void add_arithmetic(const Rows& rows) {
    rows.add("s_add_u32", [](u32 a, u32 b) { return add_with_carry(a, b, false); });
    rows.add("s_sub_u32", [](u32 a, u32 b) { return subtract_with_borrow(a, b, false); });
    rows.add("s_addc_u32", [](u32 a, u32 b, bool scc) { return add_with_carry(a, b, scc); });
    rows.add("s_subb_u32", [](u32 a, u32 b, bool scc) { return subtract_with_borrow(a, b, scc); });
    rows.add("s_add_i32", [](i32 a, i32 b) { return with_overflow(i64{a} + b); });
    rows.add("s_sub_i32", [](i32 a, i32 b) { return with_overflow(i64{a} - b); });
    rows.add("s_lshl1_add_u32", [](u32 a, u32 b) { return with_carry((u64{a} << 1) + b); });
    rows.add("s_lshl2_add_u32", [](u32 a, u32 b) { return with_carry((u64{a} << 2) + b); });
    rows.add("s_lshl3_add_u32", [](u32 a, u32 b) { return with_carry((u64{a} << 3) + b); });
    rows.add("s_lshl4_add_u32", [](u32 a, u32 b) { return with_carry((u64{a} << 4) + b); });
    rows.add("s_add_nc_u64", [](u64 a, u64 b) { return a + b; });
    rows.add("s_sub_nc_u64", [](u64 a, u64 b) { return a - b; });
    rows.add("s_mul_u64", [](u64 a, u64 b) { return a * b; });
    rows.add("s_mul_i32", [](u32 a, u32 b) { return a * b; });
    rows.add("s_mul_hi_u32", [](u32 a, u32 b) { return u32(u64{a} * b >> 32); });
    rows.add("s_mul_hi_i32", [](i32 a, i32 b) { return i32(i64{a} * b >> 32); });
    rows.add("s_abs_i32", [](u32 a) { return tested(absolute(a)); });
    rows.add("s_absdiff_i32", [](u32 a, u32 b) { return tested(absolute(a - b)); });
    rows.add("s_cls_i32", [](i32 a) { return leading_sign_bits(a); });
    rows.add("s_cls_i32_i64", [](i64 a) { return leading_sign_bits(a); });
    rows.add("s_sext_i32_i8", [](i32 a) { return low_bits(a, 8); });
    rows.add("s_sext_i32_i16", [](i32 a) { return low_bits(a, 16); });
    rows.add("s_pack_ll_b32_b16", [](u32 a, u32 b) { return pack(a, b); });
    rows.add("s_pack_lh_b32_b16", [](u32 a, u32 b) { return pack(a, b >> 16); });
    rows.add("s_pack_hl_b32_b16", [](u32 a, u32 b) { return pack(a >> 16, b); });
    rows.add("s_pack_hh_b32_b16", [](u32 a, u32 b) { return pack(a >> 16, b >> 16); });
    rows.add("s_bitreplicate_b64_b32", [](u32 a) {
        u64 result = 0;
        for (u32 bit = 0; bit < 32; ++bit) result |= u64{a >> bit & 1} * 3 << 2 * bit;
        return result;
    });
}

}  // namespace

void add_scalar_operations(OperationTable& table) {
    add_bitwise<u32>({table, "32"});
    add_bitwise<u64>({table, "64"});
    add_orderings<u32>({table, "u32"});
    add_orderings<i32>({table, "i32"});
    add_orderings<u64>({table, "u64"});
    add_arithmetic({table});
}

}  // namespace zluda::softgpu
