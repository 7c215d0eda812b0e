// Shifts, bit fields and bit counts.
#include <llvm/IR/Intrinsics.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>

#include "compiler/lower/rules.h"

namespace zluda::compiler {
namespace {

namespace id = llvm::Intrinsic;

// PTX shifts by any count; in LLVM, the width or more gives poison.
Value shift_left(Value a, Value count) { return select(count < a.bits(), a << count, 0); }

Value shift_right(Value a, Value count, bool sign) {
    return sign ? a.shift_right(min(count, a.bits() - 1), true) : select(count < a.bits(), a >> count, 0);
}

Value low_mask(ir::Type type, Value length) { return ~shift_left(length.builder().constant(type, -1), length); }

Value extend_low_bits(Value a, Value length, bool sign) {
    if (!sign) return a & low_mask(a.type(), length);
    const Value unused = a.builder().word(a.bits()) - min(length, a.bits());
    return select(length == 0, 0, (a << unused).shift_right(unused, true));
}

Value clamped_or_wrapped(Lowering& in, unsigned operand) {
    const Value count = in.read_word(operand);
    return in.which({Modifier::clamp, Modifier::wrap}) == Modifier::clamp ? min(count, 32) : count & 31;
}

/// The manual says that only the low byte counts, which holds for the 32-bit forms alone.
Value field_operand(Lowering& in, unsigned operand) {
    return ptx::bit_width(in.type()) == 32 ? in.read_word(operand) & 0xff : in.read_word(operand);
}

void shf(Lowering& in) {
    const Value low = in.read(1);
    const Value high = in.read(2);
    const Value count = clamped_or_wrapped(in, 3);
    const bool is_left = in.which({Modifier::l, Modifier::r}) == Modifier::l;
    const Value shifted = in.ir.intrinsic(is_left ? id::fshl : id::fshr, ir::i32, {high, low, count});
    in.write(select(count == 32, is_left ? low : high, shifted));
}

void bfe(Lowering& in) {
    const bool sign = is_signed(in.type());
    in.write(extend_low_bits(shift_right(in.read(1), field_operand(in, 2), sign), field_operand(in, 3), sign));
}

void bfi(Lowering& in) {
    const Value inserted = in.read(1);
    const Value start = field_operand(in, 3);
    const Value mask = shift_left(low_mask(inserted.type(), field_operand(in, 4)), start);
    in.write((shift_left(inserted, start) & mask) | (in.read(2) & ~mask));
}

void szext(Lowering& in) { in.write(extend_low_bits(in.read(1), clamped_or_wrapped(in, 2), is_signed(in.type()))); }

void bmsk(Lowering& in) {
    in.write(shift_left(low_mask(ir::i32, clamped_or_wrapped(in, 2)), clamped_or_wrapped(in, 1)));
}

void bfind(Lowering& in) {
    Value a = in.read(1);
    if (is_signed(in.type())) a = a ^ a.shift_right(a.bits() - 1, true);
    const Value zeros = leading_zeros(a).resize(32);
    in.write(select(a == 0, -1, in.has(Modifier::shiftamt) ? zeros : zeros ^ (a.bits() - 1)));
}

Value reversed(Value a) { return a.builder().intrinsic(id::bitreverse, a.type(), {a}); }

/// Counting down is counting up in the mirrored mask.
void fns(Lowering& in) {
    const Value offset = in.read(3);
    const Value mirror = select(offset.sign_bit(), 31, 0);
    const Value base = (in.read(2) & 31) ^ mirror;
    const Value mask = select(offset.sign_bit(), reversed(in.read(1)), in.read(1));
    const ir::Variable candidates = in.ir.variable(mask & (select(offset == 0, 1, -1) << base));
    const ir::Variable wanted = in.ir.variable(min(abs(offset), 33));
    in.ir.repeat([&] {
        const Value skips = wanted.get() > 1;
        candidates.set(select(skips, candidates.get() & (candidates.get() - 1), candidates.get()));
        wanted.set(wanted.get() - 1);
        return skips;
    });
    in.write(select(candidates.get() == 0, -1, trailing_zeros(candidates.get()) ^ mirror));
}

struct PermuteMode {
    Modifier modifier;
    uint64_t selectors;  ///< The four nibbles that each of the values 3, 2, 1 and 0 of c stands for.
};

constexpr PermuteMode kPermuteModes[] = {
    {Modifier::f4e, 0x6543'5432'4321'3210}, {Modifier::b4e, 0x0123'7012'6701'5670},
    {Modifier::rc8, 0x3333'2222'1111'0000}, {Modifier::ecl, 0x3333'3222'3211'3210},
    {Modifier::ecr, 0x3210'2210'1110'0000}, {Modifier::rc16, 0x3232'1010'3232'1010},
};

void prmt(Lowering& in) {
    Value nibbles = in.read(3);
    if (const PermuteMode* mode = in.row_of(kPermuteModes)) {
        nibbles = (in.ir.constant(ir::i64, mode->selectors) >> ((nibbles & 3) * 16)).resize(32) & 0x7777;
    }
    // v_perm_b32 has a byte for each selector.
    const Value pairs = (nibbles & 0xff) | ((nibbles & 0xff00) << 8);
    const Value selectors = (pairs | (pairs << 4)) & 0x0f0f0f0f;
    const Value bytes = in.ir.intrinsic(id::amdgcn_perm, ir::i32, {in.read(2), in.read(1), selectors & 0x07070707});
    const auto fill_bytes = [](Value lowest_bits) {
        const Value ones = lowest_bits & 0x01010101;
        return (ones << 8) - ones;
    };
    const Value wants_sign = fill_bytes(selectors >> 3);
    in.write((fill_bytes(bytes >> 7) & wants_sign) | (bytes & ~wants_sign));
}

constexpr Rule kRules[] = {
    {Opcode::shl, [](Lowering& in) { in.write(shift_left(in.read(1), in.read_word(2))); }},
    {Opcode::shr, [](Lowering& in) { in.write(shift_right(in.read(1), in.read_word(2), is_signed(in.type()))); }},
    {Opcode::shf, shf},
    {Opcode::bfe, bfe},
    {Opcode::bfi, bfi},
    {Opcode::szext, szext},
    {Opcode::bmsk, bmsk},
    {Opcode::bfind, bfind},
    {Opcode::fns, fns},
    {Opcode::popc, [](Lowering& in) { in.write(count_ones(in.read(1)).resize(32)); }},
    {Opcode::clz, [](Lowering& in) { in.write(leading_zeros(in.read(1)).resize(32)); }},
    {Opcode::brev, [](Lowering& in) { in.write(reversed(in.read(1))); }},
    {Opcode::prmt, prmt},
};

}  // namespace

constexpr Rules kBitRules = kRules;

}  // namespace zluda::compiler
