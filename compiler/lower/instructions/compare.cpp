// Comparison and selection.
#include "compiler/lower/instructions/compare.h"

#include "compiler/lower/floats.h"
#include "compiler/lower/rules.h"

namespace zluda::compiler {
namespace {

enum class Relation : uint8_t { equal, different, less, greater, unordered };

/// An unordered comparison is the opposite of an ordered one.
struct Comparison {
    Modifier modifier;
    Relation relation;
    bool or_equal = false;
    bool inverted = false;
};

constexpr Comparison kComparisons[] = {
    {Modifier::eq, Relation::equal},
    {Modifier::ne, Relation::different},
    {Modifier::lt, Relation::less},
    {Modifier::lo, Relation::less},
    {Modifier::le, Relation::less, true},
    {Modifier::ls, Relation::less, true},
    {Modifier::gt, Relation::greater},
    {Modifier::hi, Relation::greater},
    {Modifier::ge, Relation::greater, true},
    {Modifier::hs, Relation::greater, true},
    {Modifier::nan, Relation::unordered},
    {.modifier = Modifier::num, .relation = Relation::unordered, .inverted = true},
    {.modifier = Modifier::equ, .relation = Relation::different, .inverted = true},
    {.modifier = Modifier::neu, .relation = Relation::equal, .inverted = true},
    {.modifier = Modifier::ltu, .relation = Relation::greater, .or_equal = true, .inverted = true},
    {.modifier = Modifier::leu, .relation = Relation::greater, .inverted = true},
    {.modifier = Modifier::gtu, .relation = Relation::less, .or_equal = true, .inverted = true},
    {.modifier = Modifier::geu, .relation = Relation::less, .inverted = true},
};

Value holds(const Comparison& comparison, Value a, Value b, bool is_signed) {
    switch (comparison.relation) {
    case Relation::equal: return a == b;
    case Relation::different: return a != b;
    case Relation::unordered: return a.is_nan() | b.is_nan();
    case Relation::greater: std::swap(a, b); break;
    case Relation::less: break;
    }
    if (!comparison.or_equal) return a.less(b, is_signed);
    return is_signed ? ~a.greater(b, true) : a <= b;
}

/// One truth value for each element of operands 1 and 2.
std::vector<Value> compare_operands(Lowering& in, ptx::Type type) {
    const auto source = [&](unsigned n) {
        return is_float(type) ? widen_brain(float_input(in, n, type)) : in.read(n, type);
    };
    return compare(in, source(1), source(2), is_signed(type)).elements();
}

Value combine_with_predicate(Lowering& in, Value truth) {
    const auto operation = in.which({Modifier::and_, Modifier::or_, Modifier::xor_});
    if (!operation) return truth;
    const Value c = in.read(3, ptx::Type::pred);
    return operation == Modifier::and_ ? truth & c : operation == Modifier::or_ ? truth | c : truth ^ c;
}

void setp(Lowering& in) {
    const std::vector<Value> truths = compare_operands(in, in.type());
    const Value first = combine_with_predicate(in, truths[0]);
    if (in.operand(0).kind == ptx::Operand::Kind::pair) {
        in.write_second(combine_with_predicate(in, truths.size() == 2 ? truths[1] : ~truths[0]));
    }
    in.write(first);
}

void set(Lowering& in) {
    std::vector<Value> results = compare_operands(in, in.type(1));
    const ir::Type type = value_type(in.type(0));
    const Value yes = type.is_float() ? in.ir.constant(type.element(), 1.0).as_integer()
                                      : in.ir.constant(ir::integer(type.bits / results.size()), -1);
    for (Value& result : results) result = select(combine_with_predicate(in, result), yes, 0);
    in.write(make_vector(results));
}

void slct(Lowering& in) {
    const bool on_float = is_float(in.type(1));
    const Value first = on_float ? float_input(in, 3, in.type(1)) >= 0.0 : ~in.read_word(3).sign_bit();
    in.write(select(first, in.read(1), in.read(2)));
}

struct Test {
    Modifier modifier;
    unsigned classes;
};

// Zeros count as normal.
constexpr Test kTests[] = {
    {Modifier::finite, ir::kNormal | ir::kSubnormal | ir::kZero},
    {Modifier::infinite, ir::kInfinite},
    {Modifier::number, ir::kNormal | ir::kSubnormal | ir::kZero | ir::kInfinite},
    {Modifier::notanumber, ir::kNan},
    {Modifier::normal, ir::kNormal | ir::kZero},
    {Modifier::subnormal, ir::kSubnormal},
};

constexpr Rule kRules[] = {
    {Opcode::setp, setp},
    {Opcode::set, set},
    {Opcode::selp, [](Lowering& in) { in.write(select(in.read(3, ptx::Type::pred), in.read(1), in.read(2))); }},
    {Opcode::slct, slct},
    {Opcode::testp, [](Lowering& in) { in.write(is_class(in.read(1), in.row_of(kTests)->classes)); }},
};

}  // namespace

Value compare(Lowering& in, Value a, Value b, bool is_signed) {
    const Comparison& comparison = *in.row_of(kComparisons);
    const Value truth = holds(comparison, a, b, is_signed);
    return comparison.inverted ? ~truth : truth;
}

constexpr Rules kCompareRules = kRules;

}  // namespace zluda::compiler
