// Video instructions: arithmetic on selected bytes and halves, in more bits than any operand has.
#include <llvm/IR/Intrinsics.h>

#include "compiler/lower/instructions/compare.h"
#include "compiler/lower/rules.h"

namespace zluda::compiler {
namespace {

enum class Operation : uint8_t { add, subtract, average, difference, minimum, maximum, shift_left, shift_right, set };

/// The part of a word that a selector such as "b2" or "h1" names.
struct Part {
    unsigned first_bit = 0;
    unsigned width = 32;
};

Part part_of(const ptx::Operand& operand) {
    if (operand.selector.size() != 2) return {};
    const unsigned width = operand.selector[0] == 'b' ? 8 : 16;
    return {width * (operand.selector[1] - '0'), width};
}

/// vset has no type for its result.
bool source_is_signed(Lowering& in, unsigned source) {
    return is_signed(in.type(in.instruction.types.size() - 3 + source));
}

bool result_is_signed(Lowering& in) { return in.instruction.types.size() == 3 && is_signed(in.type(0)); }

Value scalar_source(Lowering& in, unsigned source) {
    const Part part = part_of(in.operand(source));
    return in.read_word(source).field(part.first_bit, part.width).resize(64, source_is_signed(in, source));
}

Value compute(Lowering& in, Operation operation, Value a, Value b) {
    const auto count = [&] {
        return in.which({Modifier::clamp, Modifier::wrap}) == Modifier::clamp ? min(b, 32) : b & 31;
    };
    switch (operation) {
    case Operation::add: return a + b;
    case Operation::subtract: return a - b;
    case Operation::average: return (a + b + select((a + b).sign_bit(), 0, 1).resize(a.bits())).shift_right(1, true);
    case Operation::difference: return abs(a - b);
    case Operation::minimum: return min(a, b, true);
    case Operation::maximum: return max(a, b, true);
    case Operation::shift_left: return a << count();
    case Operation::shift_right: return a.shift_right(count(), true);
    case Operation::set: break;
    }
    return compare(in, a, b, true).resize(a.bits());
}

Value saturate(Value value, unsigned width, bool sign) {
    const int64_t values = int64_t{1} << width;
    return sign ? clamp(value, -values / 2, values / 2 - 1, true) : clamp(value, 0, values - 1, true);
}

Value insert(Value word, Value value, Part part) {
    const uint32_t mask = (~0U >> (32 - part.width)) << part.first_bit;
    return ((value.resize(32) << part.first_bit) & mask) | (word & ~mask);
}

template <Operation kOperation>
void scalar(Lowering& in) {
    const Part destination = part_of(in.operand(0));
    const bool sign = result_is_signed(in);
    Value result = compute(in, kOperation, scalar_source(in, 1), scalar_source(in, 2));
    if (in.has(Modifier::sat)) result = saturate(result, destination.width, sign);
    if (const auto secondary = in.which({Modifier::add, Modifier::min, Modifier::max})) {
        const Value c = in.read_word(3).resize(64, sign);
        result = secondary == Modifier::add   ? result + c
                 : secondary == Modifier::min ? min(result, c, true)
                                              : max(result, c, true);
    } else if (in.operand_count() > 3) {
        result = insert(in.read_word(3), result, destination);
    }
    in.write(result.resize(32));
}

void vmad(Lowering& in) {
    const bool negates_product = in.operand(1).negated != in.operand(2).negated;
    const bool negates_c = in.operand(3).negated;
    const bool sign = source_is_signed(in, 1) || source_is_signed(in, 2) || negates_product || negates_c;
    Value product = scalar_source(in, 1).resize(128, true) * scalar_source(in, 2).resize(128, true);
    Value c = in.read_word(3);
    if (negates_product) product = ~product;
    if (negates_c) c = ~c;
    Value result = product + c.resize(128, sign) + int{in.has(Modifier::po) || negates_product || negates_c};
    if (const auto scale = in.which({Modifier::shr7, Modifier::shr15})) {
        result = result.shift_right(scale == Modifier::shr7 ? 7 : 15, true);
    }
    in.write((in.has(Modifier::sat) ? saturate(result, 32, sign) : result).resize(32));
}

/// Lane i of a SIMD source: its selector's digits, last lane first, count through the lanes of a and then of b.
Value simd_source(Lowering& in, unsigned source, unsigned lane, unsigned lanes) {
    const std::string_view selector = in.operand(source).selector;
    const unsigned index = selector.size() > lanes ? selector[lanes - lane] - '0' : (source - 1) * lanes + lane;
    const unsigned width = 32 / lanes;
    return in.read_word(1 + index / lanes).field(index % lanes * width, width).resize(32, source_is_signed(in, source));
}

template <Operation kOperation, unsigned kLanes>
void simd(Lowering& in) {
    constexpr unsigned kWidth = 32 / kLanes;
    const std::string_view written_lanes = in.operand(0).selector;
    const bool accumulates = in.has(Modifier::add);
    const bool saturates = in.has(Modifier::sat);
    Value result = in.read_word(3);
    for (unsigned lane = 0; lane < kLanes; ++lane) {
        if (!written_lanes.empty() && written_lanes.find(static_cast<char>('0' + lane)) == std::string_view::npos)
            continue;
        Value value = compute(in, kOperation, simd_source(in, 1, lane, kLanes), simd_source(in, 2, lane, kLanes));
        if (saturates) value = saturate(value, kWidth, result_is_signed(in));
        result = accumulates ? result + value : insert(result, value, {lane * kWidth, kWidth});
    }
    in.write(result);
}

using enum Operation;

constexpr Rule kRules[] = {
    {Opcode::vadd, scalar<add>},
    {Opcode::vsub, scalar<subtract>},
    {Opcode::vabsdiff, scalar<difference>},
    {Opcode::vmin, scalar<minimum>},
    {Opcode::vmax, scalar<maximum>},
    {Opcode::vshl, scalar<shift_left>},
    {Opcode::vshr, scalar<shift_right>},
    {Opcode::vset, scalar<set>},
    {Opcode::vmad, vmad},
    {Opcode::vadd2, simd<add, 2>},
    {Opcode::vsub2, simd<subtract, 2>},
    {Opcode::vavrg2, simd<average, 2>},
    {Opcode::vabsdiff2, simd<difference, 2>},
    {Opcode::vmin2, simd<minimum, 2>},
    {Opcode::vmax2, simd<maximum, 2>},
    {Opcode::vset2, simd<set, 2>},
    {Opcode::vadd4, simd<add, 4>},
    {Opcode::vsub4, simd<subtract, 4>},
    {Opcode::vavrg4, simd<average, 4>},
    {Opcode::vabsdiff4, simd<difference, 4>},
    {Opcode::vmin4, simd<minimum, 4>},
    {Opcode::vmax4, simd<maximum, 4>},
    {Opcode::vset4, simd<set, 4>},
};

}  // namespace

constexpr Rules kVideoRules = kRules;

}  // namespace zluda::compiler
