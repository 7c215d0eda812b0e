// wmma. Its fragments are opaque, so they have the matrix unit's layout as far as their registers allow.
#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>
#include <utility>

#include "compiler/lower/matrices.h"
#include "compiler/lower/rules.h"
#include "compiler/passes/matrix/half_lines.h"
#include "compiler/passes/matrix/operations.h"
#include "compiler/target/matrix_unit.h"

namespace zluda::compiler {
namespace {

/// Rows and columns in memory are aligned to this.
constexpr unsigned kLineAlignment = 16;

/// Of C and D, counted row by row, lane l holds cells l, l + 32 and so on.
std::vector<Cell> own_cells(Lowering& in, const MatrixShape& shape) {
    const Value lane = in.hardware.lane();
    std::vector<Cell> cells(shape.m * shape.n / kWarpSize);
    for (unsigned i = 0; i < cells.size(); ++i) cells[i] = {lane / shape.n + i * kWarpSize / shape.n, lane % shape.n};
    return cells;
}

/// Those cells as the unit's sums. In the oblong shapes it makes two products, and `choosing_lane_bit` picks one.
struct SumsLayout {
    Layout in_unit;
    std::optional<unsigned> choosing_lane_bit;
};

SumsLayout sums_layout(const MatrixShape& shape) {
    if (shape.m == shape.n) {
        return {{{column_bit(0), column_bit(1), column_bit(2), column_bit(3), row_bit(0)},
                 {row_bit(1), row_bit(2), row_bit(3)}}};
    }
    if (shape.m > shape.n) {
        return {
            {{column_bit(0), column_bit(1), column_bit(2), kCopy, row_bit(1)}, {row_bit(2), row_bit(3), row_bit(4)}},
            3};
    }
    return {{{column_bit(0), column_bit(1), column_bit(2), column_bit(3), kCopy}, {row_bit(0), row_bit(1), row_bit(2)}},
            4};
}

/// The shapes of 8 by 8 are for f64, nibbles and bits.
bool runs_on_unit(const MatrixShape& shape) { return shape.m * shape.n == MatrixUnit::kSums * kWarpSize; }

/// A or B.
struct Side {
    bool is_a;
    MatrixShape shape;
    ptx::Type element;

    unsigned lines() const { return is_a ? shape.m : shape.n; }
    unsigned words() const { return shape.k / elements_per_word(element); }

    Layout in_unit(const Hardware& hardware) const {
        const MatrixUnit unit(hardware.target(), element, element);
        const Layout sums = sums_layout(shape).in_unit;
        Layout layout = is_a ? unit.a_layout(sums, words()) : unit.b_layout(sums, words());
        if (lines() == kWarpSize) layout.registers.push_back(line_bit(is_a ? 0 : 4));
        return layout;
    }

    /// With twice as many registers as the fragment has, it keeps half lines. Where the unit's layout does not fit even
    /// so, lane l holds consecutive words of line l % lines, from l / lines * registers on.
    Layout in_fragment(const Hardware& hardware, unsigned registers) const {
        if (runs_on_unit(shape) && lines() < kWarpSize) {
            Layout layout = in_unit(hardware);
            if (layout.register_count() <= (layout.lanes.back() == kCopy ? 2 * registers : registers)) return layout;
        }
        Layout layout{{}, word_bits(registers)};
        const unsigned line_bits = std::countr_zero(lines());
        for (unsigned i = 0; i < Layout::kLaneBits; ++i) {
            const unsigned index = i - line_bits + layout.registers.size();
            layout.lanes[i] = i < line_bits ? line_bit(i) : 1U << index < words() ? word_bit(index) : kCopy;
        }
        return layout;
    }
};

/// In elements.
Value stride(Lowering& in, unsigned unless_given) {
    return in.operand_count() > 2 ? in.read_word(2) : in.ir.word(unless_given);
}

bool is_row_major(Lowering& in) { return in.which({Modifier::row, Modifier::col}) == Modifier::row; }

void load_factor(Lowering& in, const Side& side) {
    const bool along_k = is_row_major(in) == side.is_a;
    const Value base = in.address(in.operand(1), in.space());
    const ir::Type word_type = value_type(register_type(in.type()));
    const unsigned word_bytes = word_type.bits / 8;
    const unsigned per_word = elements_per_word(in.type());
    const unsigned registers = in.operand(0).elements.size();
    const Layout layout = side.in_fragment(in.hardware, registers);
    const unsigned count = layout.register_count();
    const Value line = layout.lane_part(Axis::line, in.hardware.lane());
    const Value first_word = layout.lane_part(Axis::word, in.hardware.lane());
    const Value pitch = stride(in, along_k ? side.shape.k : side.lines());

    std::vector<Value> words(count);
    for (unsigned i = 0; i < count; ++i) {
        if (along_k) {
            const Value start = base.offset((line * (pitch / per_word) + first_word) * word_bytes);
            const unsigned alignment = std::gcd(std::gcd(kLineAlignment, count * word_bytes), i * word_bytes);
            words[i] = in.ir.load(word_type, start.offset(i * word_bytes), {.alignment = alignment});
            continue;
        }
        std::vector<Value> elements(per_word);
        const unsigned bytes = word_bytes / per_word;
        for (unsigned j = 0; j < per_word; ++j) {
            const Value k = (first_word + i) * per_word + j;
            elements[j] = in.ir.load(ir::integer(8 * bytes), base.offset((k * pitch + line) * bytes));
        }
        words[i] = bytes == 1 ? join_bits(elements) : make_vector(elements);
    }
    std::vector<Value> fragment(registers);
    for (unsigned i = 0; i < registers; ++i)
        fragment[i] = count > registers ? keep_half(words[i], words[registers + i]) : words[i % count];
    in.write_all(in.operand(0), fragment);
}

std::vector<Value> cell_addresses(Lowering& in, unsigned operand, const MatrixShape& shape) {
    const Value base = in.address(in.operand(operand), in.space());
    const bool by_rows = is_row_major(in);
    const Value pitch = stride(in, by_rows ? shape.n : shape.m);
    std::vector<Value> addresses;
    for (const Cell& cell : own_cells(in, shape)) {
        const Value index = by_rows ? cell.row * pitch + cell.column : cell.column * pitch + cell.row;
        addresses.push_back(base.offset(index * (ptx::bit_width(in.type()) / 8)));
    }
    return addresses;
}

void load_accumulators(Lowering& in, const MatrixShape& shape) {
    const unsigned per_word = elements_per_word(in.type());
    std::vector<Value> words;
    std::vector<Value> elements;
    for (const Value& address : cell_addresses(in, 1, shape)) {
        elements.push_back(in.ir.load(value_type(in.type()), address));
        if (elements.size() == per_word) words.push_back(make_vector(std::exchange(elements, {})));
    }
    in.write_all(in.operand(0), words);
}

void store_accumulators(Lowering& in, const MatrixShape& shape) {
    const std::vector<Value> addresses = cell_addresses(in, 0, shape);
    auto address = addresses.begin();
    for (const Value& word : in.read_all(in.operand(1), in.type() == ptx::Type::f16 ? ptx::Type::f16x2 : in.type())) {
        for (const Value& element : word.elements()) in.ir.store(*address++, element);
    }
}

std::vector<Value> multiply_on_unit(Lowering& in, const Side& a, const Side& b, Value c) {
    const auto read = [&](unsigned operand, const Side& side) {
        const std::vector<Value> fragment = in.read_all(in.operand(operand), ptx::Type::b32);
        const size_t registers = fragment.size();
        const Layout layout = side.in_fragment(in.hardware, registers);
        std::vector<Value> words(layout.register_count());
        for (size_t i = 0; i < words.size(); ++i)
            words[i] = words.size() > registers ? recover_half(fragment[i % registers], i >= registers) : fragment[i];
        return rearrange(in.hardware, words, layout, side.in_unit(in.hardware));
    };
    const std::vector<Value> rows = read(1, a);
    const std::vector<Value> columns = read(2, b);
    const auto add_products = [&](Value sums) {
        const auto product = [&](unsigned half) {
            const auto part = [&](const std::vector<Value>& words, const Side& side) {
                const size_t count = side.lines() == kWarpSize ? words.size() / 2 : words.size();
                const auto first = words.begin() + half * count % words.size();
                return std::vector(first, first + count);
            };
            return MatrixUnit(in.hardware.target(), a.element, b.element)
                .multiply(part(rows, a), part(columns, b), sums);
        };
        const std::optional<unsigned> bit = sums_layout(a.shape).choosing_lane_bit;
        return bit ? select(in.hardware.lane().field(*bit, 1), product(1), product(0)) : product(0);
    };
    return add_to(in, c, add_products).elements();
}

Factor read_factor(Lowering& in, unsigned operand, const Side& side) {
    const std::vector<Value> registers = in.read_all(in.operand(operand), register_type(side.element));
    return {side.element, side.words(), [=, &in](Value line, unsigned word) {
                return in.hardware.shuffle(registers[word % registers.size()],
                                           line + word / registers.size() * side.lines());
            }};
}

void multiply(Lowering& in, const MatrixShape& shape) {
    // The layouts have done their work in the loads. With f16 factors, only the types of D and C are named.
    in.ignore({Modifier::row, Modifier::col});
    const auto& types = in.instruction.types;
    const bool on_halves = types.size() == 2;
    const Side a{true, shape, on_halves ? ptx::Type::f16 : types[1]};
    const Side b{false, shape, on_halves ? ptx::Type::f16 : types[2]};
    const std::vector<Value> c = read_accumulators(in, 3, types.back());
    std::vector<Value> d = runs_on_unit(shape) ? multiply_on_unit(in, a, b, make_vector(c))
                                               : multiply_by_lanes(in, read_factor(in, 1, a), read_factor(in, 2, b),
                                                                   own_cells(in, shape), c);
    if (on_halves && in.has(Modifier::satfinite)) {
        const double largest = types[0] == ptx::Type::f16 ? 65504.0 : std::numeric_limits<float>::max();
        for (Value& sum : d) sum = select(sum.is_nan(), 0.0, clamp(sum, -largest, largest));
    }
    write_accumulators(in, d, types[0]);
}

void wmma(Lowering& in) {
    in.ignore({Modifier::sync, Modifier::aligned, Modifier::load, Modifier::store});
    const MatrixShape shape = matrix_shape(in);
    converge_once(in.ir);
    if (in.has(Modifier::mma)) return multiply(in, shape);
    if (const auto factor = in.which({Modifier::a, Modifier::b}))
        return load_factor(in, {factor == Modifier::a, shape, in.type()});
    (in.which({Modifier::c, Modifier::d}) == Modifier::c ? load_accumulators : store_accumulators)(in, shape);
}

constexpr Rule kRules[] = {{Opcode::wmma, wmma}};

}  // namespace

constexpr Rules kWmmaRules = kRules;

}  // namespace zluda::compiler
