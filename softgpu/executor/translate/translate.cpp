#include "softgpu/executor/translate/translate.h"

namespace zluda::softgpu {

void translate(Builder& builder, std::span<const Instruction> parts) {
    const Instruction& instruction = parts.front();
    const auto is = [&](std::string_view prefix) { return instruction.mnemonic.starts_with(prefix); };

    if (parts.size() == 2) return translate_dual(builder, parts[0], parts[1]);
    if (instruction.dpp) return translate_dpp(builder, instruction);
    if (translate_control(builder, instruction) || translate_cross_lane(builder, instruction)) return;
    if (is("v_")) return translate_vector(builder, instruction);
    if (is("ds_")) return translate_lds(builder, instruction);
    if (is("global_") || is("flat_") || is("scratch_")) return translate_vector_memory(builder, instruction);
    if (is("s_load_") || is("s_buffer_load_")) return translate_scalar_memory(builder, instruction);
    if (!translate_state(builder, instruction)) translate_scalar(builder, instruction);
}

}  // namespace zluda::softgpu
