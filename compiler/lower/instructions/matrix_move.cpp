// ldmatrix, stmatrix and movmatrix, on 8 by 8 matrices of 16-bit elements. Lane l holds elements 2 * (l % 4) and the
// next of row l / 4; lane 8i + r knows where row r of matrix i is in memory.
#include "compiler/lower/rules.h"
#include "compiler/passes/sync_point.h"

namespace zluda::compiler {
namespace {

void begin(Lowering& in) {
    in.ignore({Modifier::sync, Modifier::aligned, Modifier::x1, Modifier::x2, Modifier::x4});
    if (!in.has(Modifier::m8n8)) in.unsupported("it needs sm_100");
    converge(in.ir);
}

/// Where this lane's register of a matrix lies: as one word, or as two halves if it is transposed.
std::vector<Value> places(Lowering& in, const ptx::Operand& address, unsigned matrix) {
    const Value own_row = in.address(address, in.space()).in_space(ir::Space::shared);
    const auto row = [&](Value number) { return in.hardware.shuffle(own_row, number | (8 * matrix)); };
    const Value group = in.hardware.lane() / 4;
    const Value member = in.hardware.lane() % 4;
    if (!in.has(Modifier::trans)) return {row(group).offset(member * 4)};
    return {row(member * 2).offset(group * 2), row((member * 2) | 1).offset(group * 2)};
}

void ldmatrix(Lowering& in) {
    begin(in);
    std::vector<Value> registers(in.operand(0).elements.size());
    for (unsigned matrix = 0; matrix < registers.size(); ++matrix) {
        std::vector<Value> parts = places(in, in.operand(1), matrix);
        for (Value& part : parts) part = in.ir.load(ir::integer(32 / parts.size()), part);
        registers[matrix] = make_vector(parts);
    }
    in.write_all(in.operand(0), registers);
}

void stmatrix(Lowering& in) {
    begin(in);
    const std::vector<Value> registers = in.read_all(in.operand(1), ptx::Type::b32);
    for (unsigned matrix = 0; matrix < registers.size(); ++matrix) {
        const std::vector<Value> parts = places(in, in.operand(0), matrix);
        const unsigned bits = 32 / parts.size();
        for (unsigned i = 0; i < parts.size(); ++i) in.ir.store(parts[i], registers[matrix].field(i * bits, bits));
    }
}

void movmatrix(Lowering& in) {
    begin(in);
    in.ignore({Modifier::trans});
    const Value column = in.hardware.lane() / 4;
    const auto element = [&](unsigned second) {
        const Value row = (in.hardware.lane() % 4 * 2) | second;
        return (in.hardware.shuffle(in.read_word(1), row * 4 + column / 2) >> (column % 2 * 16)).resize(16);
    };
    in.write(ir::join_bits({element(0), element(1)}));
}

constexpr Rule kRules[] = {{Opcode::ldmatrix, ldmatrix}, {Opcode::stmatrix, stmatrix}, {Opcode::movmatrix, movmatrix}};

}  // namespace

constexpr Rules kMatrixMoveRules = kRules;

}  // namespace zluda::compiler
