// mma, whose layouts PTX fixes. Counted in words they are the same for all types: the four lanes of group g hold line g
// (and, in every other register of A, line g + 8), each lane one word in four.
#include <algorithm>

#include "compiler/lower/matrices.h"
#include "compiler/lower/rules.h"
#include "compiler/lower/small_floats.h"
#include "compiler/passes/matrix/operations.h"
#include "compiler/target/matrix_unit.h"

namespace zluda::compiler {
namespace {

constexpr unsigned kGroupSize = 4;
constexpr unsigned kGroups = kWarpSize / kGroupSize;

enum OperandNumber : unsigned { kD, kA, kB, kC, kMetadata, kSelector };

Factor read_factor(Lowering& in, OperandNumber operand, unsigned lines) {
    const ptx::Type element = in.type(operand);
    const std::vector<Value> registers = in.read_all(in.operand(operand), register_type(element));
    const unsigned stacked = lines / kGroups;
    return {element, static_cast<unsigned>(registers.size()) / stacked * kGroupSize,
            [registers, stacked, &in](Value line, unsigned word) {
                const Value lane = line % kGroups * kGroupSize + word % kGroupSize;
                const unsigned first = word / kGroupSize * stacked;
                const Value upper = in.hardware.shuffle(registers[first], lane);
                return stacked == 1 ? upper
                                    : select(line < kGroups, upper, in.hardware.shuffle(registers[first + 1], lane));
            }};
}

std::vector<Cell> own_cells(Lowering& in, size_t count) {
    const Value lane = in.hardware.lane();
    std::vector<Cell> cells(count);
    for (unsigned i = 0; i < count; ++i)
        cells[i] = {(lane / kGroupSize) | (i / 2 * kGroups), (lane % kGroupSize * 2) | (i % 2)};
    return cells;
}

/// The registers of a factor.
struct Fragment {
    ptx::Type element;
    std::vector<Value> words;
};

/// The nearest element that every matrix unit takes, for one that some lack.
std::optional<ptx::Type> wider(ptx::Type element) {
    if (find_small_float(element) != nullptr) return ptx::Type::f16;
    return ptx::bit_width(element) == 4 ? std::optional(ptx::Type::s8) : std::nullopt;
}

/// The even or the odd elements of a word, each twice as wide.
Value widen_half(Value word, ptx::Type element, unsigned odd) {
    if (const SmallFloat* format = find_small_float(element)) {
        return ir::make_vector({decode(*format, word.field(8 * odd, 8)), decode(*format, word.field(8 * odd + 16, 8))});
    }
    const Value nibbles = (word >> (4 * odd)) & 0x0f0f0f0f;
    return is_signed(element) ? nibbles | ((nibbles & 0x08080808) * (0xf0 / 8)) : nibbles;
}

/// The registers that hold the `part`th four words of each line, as eight wider words.
Fragment widen(const Fragment& fragment, unsigned lines, unsigned part) {
    const unsigned stacked = lines / kGroups;
    Fragment widened{*wider(fragment.element), {}};
    for (unsigned i = 0; i < 2 * stacked; ++i)
        widened.words.push_back(
            widen_half(fragment.words[part * stacked + i % stacked], fragment.element, i / stacked));
    return widened;
}

void multiply_on_unit(Lowering& in, const MatrixShape& shape) {
    const Fragment a{in.type(kA), in.read_all(in.operand(kA), ptx::Type::b32)};
    const Fragment b{in.type(kB), in.read_all(in.operand(kB), ptx::Type::b32)};
    const auto multiply = [&](const Fragment& left, const Fragment& right, ptx::Type sum, const std::vector<Value>& c) {
        const unsigned words = right.words.size() * kGroupSize;
        return emit_product({left.element, right.element, sum, shape.m, words}, left.words, right.words, c);
    };
    const bool fits = fits_matrix_unit(in.hardware.target(), a.element);
    if (fits && in.type(kC) == in.type(kD) && !in.has(Modifier::satfinite)) {
        return in.write_all(in.operand(kD), multiply(a, b, in.type(kD), in.read_all(in.operand(kC), ptx::Type::b32)));
    }
    // What is rounded or saturated is the whole sum, not its parts.
    const Value c = make_vector(read_accumulators(in, kC, in.type(kC)));
    const ptx::Type sum = c.type().is_float() ? ptx::Type::f32 : ptx::Type::s32;
    const Value d = add_to(in, c, [&](Value start) {
        std::vector<Value> sums = start.elements();
        if (fits) sums = multiply(a, b, sum, sums);
        for (unsigned part = 0; !fits && part < b.words.size(); ++part)
            sums = multiply(widen(a, shape.m, part), widen(b, shape.n, part), sum, sums);
        return make_vector(sums).as(c.type());
    });
    write_accumulators(in, d.elements(), in.type(kD));
}

/// The elements of B that one word of a sparse A meets. Each two bits of metadata pick one of four: halves of two words
/// for the 16- and 32-bit types, bytes of one word for the narrower ones.
Value gather_for_sparse(Lowering& in, const Factor& a, const Factor& b, const Cell& cell, unsigned word) {
    const Value low = b.fetch(cell.column, 2 * word);
    const Value high = b.fetch(cell.column, 2 * word + 1);
    const unsigned selector = in.operand(kSelector).value;
    const Value lower_row = cell.row / kGroups;
    const auto metadata_of = [&](Value member) {
        return in.hardware.shuffle(in.read_word(kMetadata), cell.row % kGroups * kGroupSize + member % kGroupSize);
    };
    const auto pick = [](Value from, Value indices, unsigned n) {
        const unsigned bits = from.bits() / 4;
        return (from >> (((indices >> (2 * n)) & 3) * bits)).resize(bits);
    };
    if (ptx::bit_width(a.element) >= 16) {
        const Value member = in.ir.word(selector * a.words / 4 + word / 4);
        const Value indices = metadata_of(member) >> (lower_row * 16 + word % 4 * 4);
        const Value both = ir::join_bits({low, high});
        return ir::join_bits({pick(both, indices, 0), pick(both, indices, 1)});
    }
    const Value indices = metadata_of(lower_row + 2 * (selector + word / 4)) >> (word % 4 * 8);
    return ir::join_bits(
        {pick(low, indices, 0), pick(low, indices, 1), pick(high, indices, 2), pick(high, indices, 3)});
}

/// Not as a dense product with zeros: those would turn an infinity of B that A skips into a NaN.
std::vector<Value> multiply_sparse(Lowering& in, const Factor& a, const Factor& b, std::vector<Value> c) {
    const std::vector<Cell> cells = own_cells(in, c.size());
    for (size_t i = 0; i < c.size(); ++i) {
        const Factor gathered{b.element, a.words,
                              [&](Value, unsigned word) { return gather_for_sparse(in, a, b, cells[i], word); }};
        c[i] = multiply_by_lanes(in, a, gathered, {cells[i]}, {c[i]})[0];
    }
    return c;
}

/// Volta's m8n8k4 on f16: four products at once, each in lanes 4p to 4p + 3 (lines 0 to 3) and the 16 above (4 to 7).
class QuadPairs {
public:
    explicit QuadPairs(Lowering& in) : in_(in), lane_(in.hardware.lane()) {}

    std::vector<Value> multiply() {
        const auto& modifiers = in_.instruction.modifiers;
        std::vector<Modifier> layouts;
        std::ranges::copy_if(modifiers, std::back_inserter(layouts),
                             [](Modifier m) { return m == Modifier::row || m == Modifier::col; });
        std::vector<Value> c = read_accumulators(in_, kC, in_.type(kC));
        const std::vector<Cell> cells = cells_for(in_.type(kD));
        if (in_.type(kC) != in_.type(kD)) c = from_half_layout(c, cells);
        return multiply_by_lanes(in_, factor(kA, layouts[0] == Modifier::row), factor(kB, layouts[1] == Modifier::col),
                                 cells, c);
    }

private:
    Value holder(Value line, const ir::Argument& member) const { return (lane_ & 12) | (line / 4 * 16) | member; }

    /// Along k, a lane holds one line; across, it holds one k of four lines.
    Factor factor(OperandNumber operand, bool along_k) const {
        const std::vector<Value> registers = in_.read_all(in_.operand(operand), ptx::Type::b32);
        return {
            ptx::Type::f16, 2, [=, this](Value line, unsigned word) {
                if (along_k) return in_.hardware.shuffle(registers[word], holder(line, line % 4));
                const auto element = [&](unsigned k) {
                    return (in_.hardware.shuffle(join_bits(registers), holder(line, k)) >> (line % 4 * 16)).resize(16);
                };
                return ir::join_bits({element(2 * word), element(2 * word + 1)});
            }};
    }

    std::vector<Cell> cells_for(ptx::Type type) const {
        const Value upper = lane_ / 16 * 4;
        std::vector<Cell> cells(8);
        for (unsigned i = 0; i < cells.size(); ++i) {
            cells[i] = type == ptx::Type::f16 ? Cell{upper | (lane_ % 4), in_.ir.word(i)}
                                              : Cell{upper | (lane_ & 1) | (i & 2), (lane_ & 2) | (i & 5)};
        }
        return cells;
    }

    std::vector<Value> from_half_layout(const std::vector<Value>& c, const std::vector<Cell>& cells) const {
        std::vector<Value> moved(cells.size());
        for (unsigned i = 0; i < cells.size(); ++i) {
            const Value lane = holder(cells[i].row, cells[i].row % 4);
            moved[i] = select((lane_ & 2) == 0, in_.hardware.shuffle(c[i & 5], lane),
                              in_.hardware.shuffle(c[(i & 5) | 2], lane));
        }
        return moved;
    }

    Lowering& in_;
    Value lane_;
};

void mma(Lowering& in) {
    in.ignore({Modifier::sync, Modifier::aligned, Modifier::row, Modifier::col});
    for (const Modifier modifier : in.instruction.modifiers) {
        if (ptx::name(modifier).starts_with("kind::")) in.unsupported("it needs sm_120a");
    }
    const MatrixShape shape = matrix_shape(in);
    converge_once(in.ir);
    if (shape.k == 4 && in.type(kA) == ptx::Type::f16)
        return write_accumulators(in, QuadPairs(in).multiply(), in.type(kD));
    const bool is_sparse = in.which({Modifier::sp, Modifier::sp_ordered_metadata}).has_value();
    if (!is_sparse && (fits_matrix_unit(in.hardware.target(), in.type(kA)) || wider(in.type(kA))))
        return multiply_on_unit(in, shape);

    const Factor a = read_factor(in, kA, shape.m);
    const Factor b = read_factor(in, kB, shape.n);
    const std::vector<Value> c = read_accumulators(in, kC, in.type(kC));
    write_accumulators(
        in, is_sparse ? multiply_sparse(in, a, b, c) : multiply_by_lanes(in, a, b, own_cells(in, c.size()), c),
        in.type(kD));
}

constexpr Rule kRules[] = {{Opcode::mma, mma}};

}  // namespace

constexpr Rules kMmaRules = kRules;

}  // namespace zluda::compiler
