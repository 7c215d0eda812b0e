#include "compiler/lower/matrices.h"

#include <llvm/IR/Intrinsics.h>

#include <charconv>

#include "compiler/lower/floats.h"
#include "compiler/lower/small_floats.h"

namespace zluda::compiler {
namespace {

using ir::f32;
using ptx::Type;

/// The elements of a word of floats.
std::vector<Value> unpack(Value word, Type element) {
    if (element == Type::f64) return {word};
    // The hardware ignores the bits that tf32 lacks.
    if (element == Type::tf32) return {(word & 0xffffe000).as(f32)};
    const SmallFloat* format = find_small_float(element);
    const unsigned bits = ptx::bit_width(element);
    std::vector<Value> elements;
    for (unsigned first = 0; first < 32; first += bits) {
        const Value field = word.field(first, bits);
        elements.push_back(format != nullptr ? decode(*format, field) : field.as(value_type(element)));
    }
    return elements;
}

/// In the upper half of a byte, a nibble keeps its sign and is worth 16 times as much.
Value nibble_products(Lowering& in, Value a, bool a_signed, Value b, bool b_signed) {
    constexpr uint32_t kUpperNibbles = 0xf0f0f0f0;
    const Value odd = in.hardware.dot4(a & kUpperNibbles, a_signed, b & kUpperNibbles, b_signed, in.ir.word(0));
    return in.hardware.dot4((a << 4) & kUpperNibbles, a_signed, (b << 4) & kUpperNibbles, b_signed, odd)
        .shift_right(8, true);
}

}  // namespace

MatrixShape matrix_shape(Lowering& in) {
    for (const Modifier modifier : in.instruction.modifiers) {
        const std::string_view name = ptx::name(modifier);
        if (name.size() < 2 || name[0] != 'm' || name[1] < '0' || name[1] > '9') continue;
        in.ignore({modifier});
        MatrixShape shape;
        const char* letter = name.data();
        for (unsigned* size : {&shape.m, &shape.n, &shape.k}) {
            if (letter != name.end()) letter = std::from_chars(letter + 1, name.end(), *size).ptr;
        }
        return shape;
    }
    in.unsupported("it has no shape");
}

Type register_type(Type element) { return element == Type::f64 ? Type::f64 : Type::b32; }

unsigned elements_per_word(Type element) { return ptx::bit_width(register_type(element)) / ptx::bit_width(element); }

std::vector<Value> read_accumulators(Lowering& in, unsigned operand, Type type) {
    if (type != Type::f16) return in.read_all(in.operand(operand), type);
    std::vector<Value> sums;
    for (const Value& pair : in.read_all(in.operand(operand), Type::f16x2)) {
        for (const Value& half : pair.elements()) sums.push_back(half.to_float(f32));
    }
    return sums;
}

void write_accumulators(Lowering& in, const std::vector<Value>& sums, Type type) {
    if (type != Type::f16) return in.write_all(in.operand(0), sums);
    std::vector<Value> pairs;
    for (size_t i = 0; i < sums.size(); i += 2) {
        pairs.push_back(ir::make_vector({sums[i].to_float(ir::f16), sums[i + 1].to_float(ir::f16)}));
    }
    in.write_all(in.operand(0), pairs);
}

Value accumulate(Lowering& in, Value sum, Value a, Type a_element, Value b, Type b_element) {
    if (sum.type().is_float()) {
        const FloatMode mode{rounding(in), in.surrounding_mode().flush};
        const std::vector<Value> a_elements = unpack(a, a_element);
        const std::vector<Value> b_elements = unpack(b, b_element);
        for (size_t i = 0; i < a_elements.size(); ++i) {
            sum = compute_in_mode(in, Arithmetic::fused_multiply_add,
                                  {widen(a_elements[i], sum.type()), widen(b_elements[i], sum.type()), sum}, mode);
        }
        return sum;
    }
    if (in.has(Modifier::popc))
        return sum + count_ones(in.which({Modifier::xor_, Modifier::and_}) == Modifier::xor_ ? a ^ b : a & b);
    if (ptx::bit_width(a_element) == 4)
        return sum + nibble_products(in, a, is_signed(a_element), b, is_signed(b_element));
    return in.hardware.dot4(a, is_signed(a_element), b, is_signed(b_element), sum);
}

Value add_to(Lowering& in, Value c, const std::function<Value(Value)>& add_products) {
    if (c.type().is_float() || !in.has(Modifier::satfinite)) return add_products(c);
    return in.ir.intrinsic(llvm::Intrinsic::sadd_sat, c.type(), {c, add_products(in.ir.constant(c.type(), 0))});
}

std::vector<Value> multiply_by_lanes(Lowering& in, const Factor& a, const Factor& b, const std::vector<Cell>& cells,
                                     std::vector<Value> c) {
    for (size_t i = 0; i < cells.size(); ++i) {
        // NVIDIA's tensor cores never give -0.
        if (c[i].type() == f32) c[i] = c[i] + 0.0;
        c[i] = add_to(in, c[i], [&](Value sum) {
            for (unsigned word = 0; word < a.words; ++word) {
                sum = accumulate(in, sum, a.fetch(cells[i].row, word), a.element, b.fetch(cells[i].column, word),
                                 b.element);
            }
            return sum;
        });
    }
    return c;
}

}  // namespace zluda::compiler
