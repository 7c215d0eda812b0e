#include "compiler/lower/subnormal_mode.h"

#include <algorithm>
#include <array>

namespace zluda::compiler {
namespace {

using ptx::Modifier;
using ptx::Opcode;
using ptx::Type;

enum class Need : uint8_t { nothing, prefers_flushing, prefers_keeping, must_keep };

bool is_single(Type type) { return type == Type::f32 || type == Type::f32x2; }

/// bf16 is computed in f32, and has the same subnormals.
bool is_brain(Type type) { return type == Type::bf16 || type == Type::bf16x2; }

bool conversion_sees_subnormals(const ptx::Instruction& cvt) {
    const Type to = cvt.types[0];
    const Type from = cvt.types[1];
    if (to == Type::f64 || from == Type::f64 || to == from) return true;
    // Else they are moved as bits, or round to zero like zero.
    const bool moves_bits = cvt.has(Modifier::rn) || !is_brain(to);
    return !moves_bits || cvt.which({Modifier::rm, Modifier::rp, Modifier::rmi, Modifier::rpi, Modifier::sat,
                                     Modifier::relu, Modifier::satfinite});
}

Need need_of(const ptx::Instruction& instruction) {
    const bool passes_through_single = std::ranges::equal(instruction.types, std::array{Type::f16, Type::f64});
    const bool on_singles = std::ranges::any_of(instruction.types, is_single) || passes_through_single;
    const bool on_brains = std::ranges::any_of(instruction.types, is_brain);
    if (!on_singles && !on_brains) return Need::nothing;
    const bool makes_half = instruction.opcode == Opcode::cvt && instruction.types[0] == Type::f16;
    if (instruction.has(Modifier::ftz) && !on_brains && !makes_half) return Need::prefers_flushing;
    switch (instruction.opcode) {
    case Opcode::add:
    case Opcode::sub:
    case Opcode::mul:
    case Opcode::fma:
    case Opcode::mad: return on_brains || instruction.has(Modifier::sat) ? Need::must_keep : Need::prefers_keeping;
    case Opcode::cvt: return conversion_sees_subnormals(instruction) ? Need::must_keep : Need::nothing;
    case Opcode::mov:
    case Opcode::selp:
    case Opcode::ld:
    case Opcode::ldu:
    case Opcode::st:
    case Opcode::abs:
    case Opcode::neg:
    case Opcode::copysign:
    case Opcode::testp:
    case Opcode::tanh:
    case Opcode::tex:
    case Opcode::tld4:
    case Opcode::mma:
    case Opcode::wmma: return Need::nothing;
    case Opcode::atom:
    case Opcode::red: return on_brains ? Need::must_keep : Need::nothing;
    default: return Need::must_keep;
    }
}

}  // namespace

bool should_flush_subnormals(const std::vector<FunctionDefinition>& functions) {
    int64_t balance = 0;
    for (const FunctionDefinition& function : functions) {
        for (const ptx::Statement& statement : function.node->body) {
            const auto* instruction = std::get_if<ptx::Instruction>(&statement);
            const Need need = instruction != nullptr ? need_of(*instruction) : Need::nothing;
            if (need == Need::must_keep) return false;
            balance += int{need == Need::prefers_flushing} - int{need == Need::prefers_keeping};
        }
    }
    return balance > 0;
}

}  // namespace zluda::compiler
