// Integer arithmetic and carry chains.
#include <llvm/IR/Intrinsics.h>

#include "compiler/lower/function_lowering.h"
#include "compiler/lower/rules.h"

namespace zluda::compiler {
namespace {

namespace id = llvm::Intrinsic;

/// a + b or a - b, with the carry flag where the instruction takes or sets it.
Value sum(Lowering& in, Value a, Value b, bool subtract) {
    if (in.has(Modifier::sat)) return in.ir.intrinsic(subtract ? id::ssub_sat : id::sadd_sat, a.type(), {a, b});
    const bool takes_carry = in.is(Opcode::addc) || in.is(Opcode::subc) || in.is(Opcode::madc);
    const bool sets_carry = in.has(Modifier::cc);
    if (!takes_carry && !sets_carry) return subtract ? a - b : a + b;

    Value total = a;
    Value overflow = in.ir.boolean(false);
    // LLVM recognises these comparisons as the carry of the operation before them.
    const auto accumulate = [&](Value term) {
        const Value next = subtract ? total - term : total + term;
        overflow = overflow | (subtract ? total < term : next < total);
        total = next;
    };
    const ir::Variable carry = in.function.carry();
    accumulate(b);
    if (takes_carry) accumulate((subtract ? ~carry.get() : carry.get()).resize(a.bits()));
    if (sets_carry) carry.set(subtract ? ~overflow : overflow);
    return total;
}

void add(Lowering& in) { in.write(sum(in, in.read(1), in.read(2), false)); }

void sub(Lowering& in) { in.write(sum(in, in.read(1), in.read(2), true)); }

Value product(Lowering& in) {
    const Value a = in.read(1);
    const Value b = in.read(2);
    const bool sign = is_signed(in.type());
    if (in.is(Opcode::mul24) || in.is(Opcode::mad24)) {
        const Value whole = a.resize(24).resize(64, sign) * b.resize(24).resize(64, sign);
        return whole.field(in.which({Modifier::lo, Modifier::hi}) == Modifier::hi ? 16 : 0, 32);
    }
    if (in.has(Modifier::lo)) return a * b;
    const Value whole = a.resize(2 * a.bits(), sign) * b.resize(2 * a.bits(), sign);
    return in.which({Modifier::wide, Modifier::hi}) == Modifier::wide ? whole : whole.field(a.bits(), a.bits());
}

void mul(Lowering& in) { in.write(product(in)); }

void mad(Lowering& in) {
    const Value multiplied = product(in);
    in.write(sum(in, multiplied, in.read(3, ptx::Type::b64).resize(multiplied.bits()), false));
}

void sad(Lowering& in) {
    const Value a = in.read(1);
    const Value b = in.read(2);
    const bool sign = is_signed(in.type());
    in.write(max(a, b, sign) - min(a, b, sign) + in.read(3));
}

/// A zero divisor, or INT_MIN / -1, would be undefined behaviour to LLVM.
Value divide(Value a, Value b, bool sign, bool wants_remainder) {
    if (!sign) return wants_remainder ? a % max(b, 1) : a / max(b, 1);
    if (b.constant() && ((b + 1) > 1).constant() == 1U) {
        const Value quotient = a.signed_divide(b);
        return wants_remainder ? a - quotient * b : quotient;
    }
    const Value negative = (wants_remainder ? a : a ^ b).shift_right(a.bits() - 1, true);
    return (divide(abs(a), abs(b), false, wants_remainder) ^ negative) - negative;
}

/// PTX leaves the result for a zero divisor open; NVIDIA's GPUs give all ones.
void div_or_rem(Lowering& in) {
    const Value b = in.read(2);
    in.write(select(b == 0, -1, divide(in.read(1), b, is_signed(in.type()), in.is(Opcode::rem))));
}

void min_or_max(Lowering& in) {
    const bool sign = is_signed(in.type());
    const Value chosen = in.is(Opcode::min) ? min(in.read(1), in.read(2), sign) : max(in.read(1), in.read(2), sign);
    in.write(in.has(Modifier::relu) ? max(chosen, 0, true) : chosen);
}

void dp4a(Lowering& in) {
    in.write(in.hardware.dot4(in.read(1), is_signed(in.type(0)), in.read(2), is_signed(in.type(1)), in.read(3)));
}

void dp2a(Lowering& in) {
    const unsigned first_byte = in.which({Modifier::lo, Modifier::hi}) == Modifier::hi ? 2 : 0;
    Value total = in.read(3);
    for (unsigned i = 0; i < 2; ++i) {
        const Value half = in.read(1).field(16 * i, 16).resize(32, is_signed(in.type(0)));
        total = total + half * in.read(2).field(8 * (first_byte + i), 8).resize(32, is_signed(in.type(1)));
    }
    in.write(total);
}

constexpr Rule kRules[] = {
    {Opcode::add, add, Operands::integers},
    {Opcode::addc, add},
    {Opcode::sub, sub, Operands::integers},
    {Opcode::subc, sub},
    {Opcode::mul, mul, Operands::integers},
    {Opcode::mul24, mul},
    {Opcode::mad, mad, Operands::integers},
    {Opcode::madc, mad},
    {Opcode::mad24, mad},
    {Opcode::sad, sad},
    {Opcode::div, div_or_rem, Operands::integers},
    {Opcode::rem, div_or_rem},
    {Opcode::abs, [](Lowering& in) { in.write(abs(in.read(1))); }, Operands::integers},
    {Opcode::neg, [](Lowering& in) { in.write(-in.read(1)); }, Operands::integers},
    {Opcode::min, min_or_max, Operands::integers},
    {Opcode::max, min_or_max, Operands::integers},
    {Opcode::dp4a, dp4a},
    {Opcode::dp2a, dp2a},
};

}  // namespace

constexpr Rules kIntegerRules = kRules;

}  // namespace zluda::compiler
