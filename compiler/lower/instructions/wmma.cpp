// wmma. Its fragments are opaque, so they have a layout that is RDNA3's own for 16 by 16:
// - of a factor with L lines and R registers, lane l holds R words of line l % L, from word l / L * R on, wrapping;
// - of C and D, counted row by row, lane l holds cells l, l + 32 and so on.
#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "compiler/lower/matrices.h"
#include "compiler/lower/rules.h"
#include "compiler/passes/sync_point.h"

namespace zluda::compiler {
namespace {

/// Rows and columns in memory are aligned to this.
constexpr unsigned kLineAlignment = 16;

std::vector<Cell> own_cells(Lowering& in, const MatrixShape& shape) {
    const Value lane = in.hardware.lane();
    std::vector<Cell> cells(shape.m * shape.n / kWarpSize);
    for (unsigned i = 0; i < cells.size(); ++i) cells[i] = {lane / shape.n + i * kWarpSize / shape.n, lane % shape.n};
    return cells;
}

/// In elements.
Value stride(Lowering& in, unsigned unless_given) {
    return in.operand_count() > 2 ? in.read_word(2) : in.ir.word(unless_given);
}

bool is_row_major(Lowering& in) { return in.which({Modifier::row, Modifier::col}) == Modifier::row; }

void load_factor(Lowering& in, unsigned lines, unsigned depth, bool along_k) {
    const Value base = in.address(in.operand(1), in.space());
    const ir::Type word_type = value_type(register_type(in.type()));
    const unsigned word_bytes = word_type.bits / 8;
    const unsigned per_word = elements_per_word(in.type());
    const unsigned count = in.operand(0).elements.size();
    const Value line = in.hardware.lane() % lines;
    const Value first_word = in.hardware.lane() / lines * count % (depth / per_word);
    const Value pitch = stride(in, along_k ? depth : lines);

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
    in.write_all(in.operand(0), words);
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

Factor read_factor(Lowering& in, unsigned operand, ptx::Type element, unsigned lines, unsigned depth, bool own_line) {
    const std::vector<Value> registers = in.read_all(in.operand(operand), register_type(element));
    const unsigned words = depth / elements_per_word(element);
    return {element, words, [=, &in](Value line, unsigned word) {
                const unsigned count = registers.size();
                if (own_line && count == words) return registers[word];
                return in.hardware.shuffle(registers[word % count], line + word / count * lines);
            }};
}

void multiply(Lowering& in, const MatrixShape& shape) {
    // The layouts have done their work in the loads. With f16 factors, only the types of D and C are named.
    in.ignore({Modifier::row, Modifier::col});
    const auto& types = in.instruction.types;
    const bool on_halves = types.size() == 2;
    const ptx::Type a_element = on_halves ? ptx::Type::f16 : types[1];
    const bool on_unit = shape.m == 16 && shape.n == 16 && fits_matrix_unit(in, a_element);
    const Factor a =
        read_factor(in, 1, a_element, shape.m, shape.k, on_unit && matrix_unit(in).matrix_rows_follow_lanes());
    const Factor b = read_factor(in, 2, on_halves ? ptx::Type::f16 : types[2], shape.n, shape.k, on_unit);
    const std::vector<Value> c = read_accumulators(in, 3, types.back());
    const auto on_matrix_unit = [&](Value sums) {
        return multiply_on_unit(in, a, matrix_unit(in).matrix_row(), b, in.hardware.lane() % 16, sums);
    };
    std::vector<Value> d = on_unit ? add_to(in, make_vector(c), on_matrix_unit).elements()
                                   : multiply_by_lanes(in, a, b, own_cells(in, shape), c);
    if (on_halves && in.has(Modifier::satfinite)) {
        const double largest = types[0] == ptx::Type::f16 ? 65504.0 : std::numeric_limits<float>::max();
        for (Value& sum : d) sum = select(sum.is_nan(), 0.0, clamp(sum, -largest, largest));
    }
    write_accumulators(in, d, types[0]);
}

void wmma(Lowering& in) {
    in.ignore({Modifier::sync, Modifier::aligned, Modifier::load, Modifier::store});
    const MatrixShape shape = matrix_shape(in);
    converge(in.ir);
    if (in.has(Modifier::mma)) return multiply(in, shape);
    if (in.has(Modifier::a)) return load_factor(in, shape.m, shape.k, is_row_major(in));
    if (in.has(Modifier::b)) return load_factor(in, shape.n, shape.k, !is_row_major(in));
    (in.which({Modifier::c, Modifier::d}) == Modifier::c ? load_accumulators : store_accumulators)(in, shape);
}

constexpr Rule kRules[] = {{Opcode::wmma, wmma}};

}  // namespace

constexpr Rules kWmmaRules = kRules;

}  // namespace zluda::compiler
