// One PTX instruction on its way to LLVM IR: what a rule gets to read its operands and write its results.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "compiler/ir/builder.h"
#include "compiler/request.h"
#include "compiler/target/hardware.h"
#include "ptx/ast.h"

namespace zluda::compiler {

class FunctionLowering;

using ir::Value;
using ptx::Modifier;
using ptx::Opcode;
using ptx::StateSpace;

/// Floats and packed pairs have their own LLVM types; all else, tf32 and the 8-bit floats too, is an integer.
ir::Type value_type(ptx::Type type);
bool is_signed(ptx::Type type);
inline bool is_float(ptx::Type type) { return value_type(type).is_float(); }

class Lowering {
public:
    Lowering(FunctionLowering& function, const ptx::Instruction& instruction);

    FunctionLowering& function;
    const ptx::Instruction& instruction;
    ir::Builder& ir;
    const Hardware& hardware;

    /// Asking for a modifier says that the rule handles it. One that no rule asked for makes the instruction
    /// unsupported, so that a new form can never silently become wrong code.
    bool has(Modifier modifier) { return which({modifier}).has_value(); }
    std::optional<Modifier> which(std::initializer_list<Modifier> choices);
    /// For modifiers that make no difference here.
    void ignore(std::initializer_list<Modifier> modifiers) { which(modifiers); }
    /// The row of a table, keyed by its member `modifier`, that the instruction names.
    template <typename Row, size_t kRows>
    const Row* row_of(const Row (&table)[kRows]) {
        for (const Row& row : table) {
            if (has(row.modifier)) return &row;
        }
        return nullptr;
    }
    StateSpace space(unsigned n = 0);
    unsigned vector_width();
    void check_modifiers_handled() const;

    bool is(Opcode opcode) const { return instruction.opcode == opcode; }
    ptx::Type type(unsigned n = 0) const { return instruction.types[n]; }
    const ptx::Operand& operand(unsigned n) const { return instruction.operands[n]; }
    size_t operand_count() const { return instruction.operands.size(); }

    /// Operand n as value_type() of the instruction's first type, or of `type`.
    Value read(unsigned n) { return read(n, type()); }
    Value read(unsigned n, ptx::Type type) { return read(operand(n), type); }
    Value read_word(unsigned n) { return read(n, ptx::Type::u32); }
    Value read(const ptx::Operand& operand, ptx::Type type);
    /// The elements of {a, b}, or a scalar alone.
    std::vector<Value> read_all(const ptx::Operand& operand, ptx::Type type);

    /// To the first operand, or to the d of d|p. A register that is wider than the value gets it extended.
    void write(Value value, bool sign_extend = false);
    /// To the p of d|p, if there is one.
    void write_second(Value value);
    void write(const ptx::Operand& operand, Value value, bool sign_extend = false);
    void write_all(const ptx::Operand& operand, const std::vector<Value>& values, bool sign_extend = false);

    /// The pointer that [a] stands for in `space`. A variable's name gives a pointer into its own address space.
    Value address(const ptx::Operand& operand, StateSpace space);
    /// The same for an address held in an integer.
    Value to_pointer(Value address, StateSpace space);
    Value import(Import::Kind kind, ir::Type type = ir::pointer(ir::Space::global));

    /// The mode between the instructions that change it.
    FloatMode surrounding_mode() const;

    [[noreturn]] void unsupported(std::string_view reason = {}) const;

private:
    Value literal(const ptx::Operand& operand, ir::Type type);
    Value bits_of(const ptx::Operand& operand);

    uint64_t handled_modifiers_ = 0;  ///< A bit for each of instruction.modifiers.
};

}  // namespace zluda::compiler
