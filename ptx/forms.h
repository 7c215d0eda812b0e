// instructions.table as data. A row with optional operands becomes several forms, so a form has a fixed operand list.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "ptx/vocabulary.h"

namespace zluda::ptx {

/// One place in a mnemonic, and the words that may stand there.
struct Slot {
    struct Choice {
        uint16_t word;    ///< A Type or a Modifier.
        uint16_t number;  ///< The vector length that it implies.
    };

    bool is_type;
    bool optional;
    std::span<const Choice> choices;
};

struct OperandRule {
    enum class Role : uint8_t { destination, source, immediate, address, image, label, targets, callee };
    enum class Typing : uint8_t { fixed, from_slot, twice_slot, address };
    enum class Shape : uint8_t { scalar, vector, any_vector };
    enum class Pairing : uint8_t { never, optional, always };
    enum class Selection : uint8_t { none, sel, halves, bytes };
    static constexpr uint8_t kNoSlot = 0xff;

    Role role = Role::source;
    Typing typing = Typing::fixed;
    Type type{};
    uint8_t type_slot = kNoSlot;

    /// A vector has `times * n / divisor - less` elements, where n is the number of the word in `length_slot`, or 1 if
    /// there is no such slot. If the slot is left out, the operand is a scalar.
    Shape shape = Shape::scalar;
    uint8_t length_slot = kNoSlot;
    uint8_t times = 1;
    uint8_t divisor = 1;
    uint8_t less = 0;

    Pairing pairing = Pairing::never;
    Selection selection = Selection::none;
    bool may_be_wider = false;
    bool may_be_special = false;
    bool may_be_negated = false;
};

struct Form {
    static constexpr size_t kMaxSlots = 16;

    Opcode opcode;
    uint16_t row;  ///< In table_rows().
    std::span<const Slot> slots;
    std::span<const OperandRule> operands;
};

struct TableRow {
    std::string_view chapter;
    std::string_view syntax;  ///< The mnemonic, with its sets written out where they are short.
};

/// Sorted by opcode, then by row.
std::span<const Form> all_forms();
std::span<const TableRow> table_rows();

}  // namespace zluda::ptx
