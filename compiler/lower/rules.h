// A rule lowers the forms of one opcode. Each file of instructions/ ends with the table of its rules.
#pragma once

#include <span>

#include "compiler/lower/lowering.h"

namespace zluda::compiler {

/// Some opcodes have one rule for integers and another for floats.
enum class Operands : uint8_t { any, integers, floats };

struct Rule {
    Opcode opcode;
    void (*lower)(Lowering& in);
    Operands operands = Operands::any;
};

using Rules = std::span<const Rule>;

extern const Rules kApproximateRules, kAsyncCopyRules, kAtomicRules, kBarrierRules, kBitRules, kCallRules,
    kCompareRules, kControlRules, kConvertRules, kFloatRules, kIntegerRules, kLogicRules, kMatrixMoveRules,
    kMbarrierRules, kMemoryRules, kMmaRules, kTextureRules, kVideoRules, kWarpRules, kWmmaRules;

/// Throws CompileError if the instruction cannot run.
void apply_rule(Lowering& in);

}  // namespace zluda::compiler
