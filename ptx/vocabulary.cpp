#include "ptx/vocabulary.h"

#include <algorithm>
#include <span>

namespace zluda::ptx {
namespace {

#define SPELLING(name, ...) #name,
constexpr std::string_view kTypeSpellings[] = {ZLUDA_PTX_TYPES(SPELLING)};
constexpr std::string_view kSpecialSpellings[] = {ZLUDA_PTX_SPECIAL_REGISTERS(SPELLING)};

#define WIDTH(name, bits) bits,
constexpr uint16_t kTypeWidths[] = {ZLUDA_PTX_TYPES(WIDTH)};

#define TRAITS(name, type, is_vector, count) {Type::type, is_vector, count},
constexpr SpecialRegisterTraits kSpecialTraits[] = {ZLUDA_PTX_SPECIAL_REGISTERS(TRAITS)};

constexpr std::string_view kSpaceSpellings[] = {"generic", "reg", "global", "shared", "local", "const", "param", "tex"};

template <typename Word>
std::optional<Word> find_sorted(std::span<const std::string_view> spellings, std::string_view spelling) {
    const auto found = std::lower_bound(spellings.begin(), spellings.end(), spelling);
    if (found == spellings.end() || *found != spelling) return std::nullopt;
    return static_cast<Word>(found - spellings.begin());
}

}  // namespace

std::string_view name(Opcode opcode) { return kOpcodeSpellings[static_cast<size_t>(opcode)]; }
std::string_view name(Modifier modifier) { return kModifierSpellings[static_cast<size_t>(modifier)]; }
std::string_view name(Type type) { return kTypeSpellings[static_cast<size_t>(type)]; }
std::string_view name(StateSpace space) { return kSpaceSpellings[static_cast<size_t>(space)]; }
std::string_view name(SpecialRegister special) { return kSpecialSpellings[static_cast<size_t>(special)]; }

std::optional<Opcode> find_opcode(std::string_view spelling) { return find_sorted<Opcode>(kOpcodeSpellings, spelling); }

std::optional<Modifier> find_modifier(std::string_view spelling) {
    return find_sorted<Modifier>(kModifierSpellings, spelling);
}

std::optional<Type> find_type(std::string_view spelling) {
    const auto* found = std::find(std::begin(kTypeSpellings), std::end(kTypeSpellings), spelling);
    if (found == std::end(kTypeSpellings)) return std::nullopt;
    return static_cast<Type>(found - kTypeSpellings);
}

unsigned bit_width(Type type) { return kTypeWidths[static_cast<size_t>(type)]; }

std::optional<StateSpace> state_space(Modifier modifier) {
    switch (modifier) {
    case Modifier::global: return StateSpace::global;
    case Modifier::local: return StateSpace::local;
    case Modifier::const_: return StateSpace::constant;
    case Modifier::shared:
    case Modifier::shared_cta:
    case Modifier::shared_cluster: return StateSpace::shared;
    case Modifier::param:
    case Modifier::param_entry:
    case Modifier::param_func: return StateSpace::param;
    default: return std::nullopt;
    }
}

SpecialRegisterTraits traits(SpecialRegister special) { return kSpecialTraits[static_cast<size_t>(special)]; }

}  // namespace zluda::ptx
