// Bitwise logic and moves.
#include <array>

#include "compiler/lower/rules.h"

namespace zluda::compiler {
namespace {

/// The truth tables of lop3's a, b and c.
constexpr uint8_t kInputs[] = {0xf0, 0xcc, 0xaa};

/// How to get a truth table from simpler ones.
struct Formula {
    enum class Step : uint8_t { given, invert, both, either, differ };
    Step step = Step::given;
    uint8_t left = 0;
    uint8_t right = 0;
    uint8_t cost = 100;
};

using Formulas = std::array<Formula, 256>;

/// AMD has no lop3 before CDNA4, so each of the 256 functions becomes its shortest expression.
Formulas find_shortest_formulas() {
    using enum Formula::Step;
    Formulas best;
    for (const uint8_t table : {kInputs[0], kInputs[1], kInputs[2], uint8_t{0}, uint8_t{0xff}}) best[table].cost = 0;
    for (bool improved = true; improved;) {
        improved = false;
        const auto consider = [&](unsigned table, Formula::Step step, uint8_t left, uint8_t right) {
            const auto cost = static_cast<uint8_t>(best[left].cost + best[right].cost + 1);
            if (cost >= best[table].cost) return;
            best[table] = {step, left, right, cost};
            improved = true;
        };
        for (unsigned left = 0; left < best.size(); ++left) {
            consider(left ^ 0xff, invert, left, 0);
            for (unsigned right = 0; right < left; ++right) {
                consider(left & right, both, left, right);
                consider(left | right, either, left, right);
                consider(left ^ right, differ, left, right);
            }
        }
    }
    return best;
}

Value evaluate(uint8_t table, const std::array<Value, 3>& inputs) {
    static const Formulas formulas = find_shortest_formulas();
    const Formula& formula = formulas[table];
    switch (formula.step) {
    case Formula::Step::invert: return ~evaluate(formula.left, inputs);
    case Formula::Step::both: return evaluate(formula.left, inputs) & evaluate(formula.right, inputs);
    case Formula::Step::either: return evaluate(formula.left, inputs) | evaluate(formula.right, inputs);
    case Formula::Step::differ: return evaluate(formula.left, inputs) ^ evaluate(formula.right, inputs);
    case Formula::Step::given: break;
    }
    for (size_t i = 0; i < inputs.size(); ++i) {
        if (table == kInputs[i]) return inputs[i];
    }
    return inputs[0].builder().word(table == 0 ? 0 : ~0U);
}

void lop3(Lowering& in) {
    const Value result = evaluate(in.operand(4).value, {in.read(1), in.read(2), in.read(3)});
    if (const auto combine = in.which({Modifier::and_, Modifier::or_})) {
        const Value other = in.read(5, ptx::Type::pred);
        in.write_second(combine == Modifier::and_ ? (result != 0) & other : (result != 0) | other);
    }
    in.write(result);
}

ptx::Type untyped(unsigned bits) {
    using enum ptx::Type;
    return bits == 8 ? b8 : bits == 16 ? b16 : bits == 32 ? b32 : bits == 64 ? b64 : b128;
}

void mov(Lowering& in) {
    const ptx::Operand& to = in.operand(0);
    const ptx::Operand& from = in.operand(1);
    const unsigned bits = ptx::bit_width(in.type());
    if (in.vector_width() > 1) return in.write_all(to, in.read_all(from, in.type()));
    // As vectors rather than by shifts, which LLVM turns into packed instructions more often.
    const Value value = from.kind == ptx::Operand::Kind::vector
                            ? make_vector(in.read_all(from, untyped(bits / from.elements.size())))
                            : in.read(1);
    if (to.kind != ptx::Operand::Kind::vector) return in.write(value);
    const size_t parts = to.elements.size();
    in.write_all(to, value.as(ir::integer(bits / parts).times(parts)).elements());
}

constexpr Rule kRules[] = {
    {Opcode::and_, [](Lowering& in) { in.write(in.read(1) & in.read(2)); }},
    {Opcode::or_, [](Lowering& in) { in.write(in.read(1) | in.read(2)); }},
    {Opcode::xor_, [](Lowering& in) { in.write(in.read(1) ^ in.read(2)); }},
    {Opcode::not_, [](Lowering& in) { in.write(~in.read(1)); }},
    {Opcode::cnot, [](Lowering& in) { in.write(in.read(1) == 0); }},
    {Opcode::lop3, lop3},
    {Opcode::mov, mov},
};

}  // namespace

constexpr Rules kLogicRules = kRules;

}  // namespace zluda::compiler
