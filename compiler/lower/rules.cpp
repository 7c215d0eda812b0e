#include "compiler/lower/rules.h"

#include <array>
#include <unordered_map>

namespace zluda::compiler {
namespace {

/// For each opcode, its rule for integers and its rule for floats.
using RuleIndex = std::unordered_map<Opcode, std::array<const Rule*, 2>>;

RuleIndex index_rules() {
    RuleIndex index;
    for (const Rules rules : {kApproximateRules, kAsyncCopyRules, kAtomicRules,     kBarrierRules,  kBitRules,
                              kCallRules,        kCompareRules,   kControlRules,    kConvertRules,  kFloatRules,
                              kIntegerRules,     kLogicRules,     kMatrixMoveRules, kMbarrierRules, kMemoryRules,
                              kMmaRules,         kTextureRules,   kVideoRules,      kWarpRules,     kWmmaRules}) {
        for (const Rule& rule : rules) {
            if (rule.operands != Operands::floats) index[rule.opcode][0] = &rule;
            if (rule.operands != Operands::integers) index[rule.opcode][1] = &rule;
        }
    }
    return index;
}

}  // namespace

void apply_rule(Lowering& in) {
    static const RuleIndex index = index_rules();
    const auto found = index.find(in.instruction.opcode);
    const bool on_floats = !in.instruction.types.empty() && is_float(in.type());
    const Rule* rule = found != index.end() ? found->second[on_floats ? 1 : 0] : nullptr;
    if (rule == nullptr) in.unsupported();
    rule->lower(in);
    in.check_modifiers_handled();
}

}  // namespace zluda::compiler
