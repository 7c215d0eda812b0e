// Modifiers and MODE, as steps around an operation. An instruction that has none of them stays a single step.
#pragma once

#include "softgpu/executor/translate/builder.h"

namespace zluda::softgpu {

/// Reads a source, moves the half that it names down, and applies abs and neg.
Value read_modified(Builder& builder, const Operand& operand, Type type);

/// Reads a pair of f16 or bf16 numbers, for the instructions that repeat an inline constant in both halves.
Value read_repeated(Builder& builder, const Operand& operand, bool bf16);

struct Output {
    u16 destination = 0;
    u16 flag_destination = kDiscard;
    bool high_half = false;
    bool clears_upper_half = false;
    bool invert_flag = false;
    bool clamp = false;
    f32 factor = 1;
};

/// Applies an operation of the table with the rounding and flushing that MODE asks for, then the output modifiers.
void apply_in_mode(Builder& builder, std::string_view name, std::vector<Value> sources, const Output& output);

/// Likewise, into a temporary of one register.
Value compute_in_mode(Builder& builder, std::string_view name, std::vector<Value> sources, bool clamp = false);

/// Writes the low half of `value` to one half of a register.
void insert_half(Builder& builder, u16 destination, Value value, bool high_half);

}  // namespace zluda::softgpu
