// The words of PTX. An enumerator is the PTX spelling without its dot or %, with _ for ::, with _ before a leading
// digit and after a C++ keyword.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

// Opcode (the first word of an instruction) and Modifier, collected from instructions.table.
#include "ptx/instruction_words.h"

namespace zluda::ptx {

// X(name, bits). Opaque references are handles.
// clang-format off
#define ZLUDA_PTX_TYPES(X) \
    X(pred, 1) \
    X(b1, 1) X(b8, 8) X(b16, 16) X(b32, 32) X(b64, 64) X(b128, 128) X(b1024, 1024) \
    X(u2, 2) X(u4, 4) X(u8, 8) X(u16, 16) X(u32, 32) X(u64, 64) X(u16x2, 32) \
    X(s2, 2) X(s4, 4) X(s8, 8) X(s16, 16) X(s32, 32) X(s64, 64) X(s16x2, 32) \
    X(f16, 16) X(f16x2, 32) X(bf16, 16) X(bf16x2, 32) X(tf32, 32) X(f32, 32) X(f32x2, 64) X(f64, 64) \
    X(e4m3, 8) X(e4m3x2, 16) X(e4m3x4, 32) X(e5m2, 8) X(e5m2x2, 16) X(e5m2x4, 32) \
    X(e2m3, 6) X(e2m3x2, 16) X(e2m3x4, 32) X(e3m2, 6) X(e3m2x2, 16) X(e3m2x4, 32) \
    X(e2m1, 4) X(e2m1x2, 8) X(e2m1x4, 16) X(ue8m0, 8) X(ue8m0x2, 16) X(ue4m3, 8) \
    X(b8x16, 128) X(b6x16_p32, 128) X(b4x16_p64, 128) \
    X(texref, 64) X(samplerref, 64) X(surfref, 64)

// X(name, type, has .x .y .z .w, how many are numbered). %pm0_64 is pm_64 with index 0.
#define ZLUDA_PTX_SPECIAL_REGISTERS(X) \
    X(tid, u32, true, 0) X(ntid, u32, true, 0) X(ctaid, u32, true, 0) X(nctaid, u32, true, 0) \
    X(laneid, u32, false, 0) X(warpid, u32, false, 0) X(nwarpid, u32, false, 0) \
    X(smid, u32, false, 0) X(nsmid, u32, false, 0) X(gridid, u64, false, 0) \
    X(is_explicit_cluster, pred, false, 0) X(clusterid, u32, true, 0) X(nclusterid, u32, true, 0) \
    X(cluster_ctaid, u32, true, 0) X(cluster_nctaid, u32, true, 0) \
    X(cluster_ctarank, u32, false, 0) X(cluster_nctarank, u32, false, 0) \
    X(lanemask_eq, u32, false, 0) X(lanemask_le, u32, false, 0) X(lanemask_lt, u32, false, 0) \
    X(lanemask_ge, u32, false, 0) X(lanemask_gt, u32, false, 0) \
    X(clock, u32, false, 0) X(clock_hi, u32, false, 0) X(clock64, u64, false, 0) \
    X(pm, u32, false, 8) X(pm_64, u64, false, 8) X(envreg, b32, false, 32) \
    X(globaltimer, u64, false, 0) X(globaltimer_lo, u32, false, 0) X(globaltimer_hi, u32, false, 0) \
    X(reserved_smem_offset_begin, b32, false, 0) X(reserved_smem_offset_end, b32, false, 0) \
    X(reserved_smem_offset_cap, b32, false, 0) X(reserved_smem_offset_, b32, false, 2) \
    X(total_smem_size, u32, false, 0) X(aggr_smem_size, u32, false, 0) X(dynamic_smem_size, u32, false, 0) \
    X(current_graph_exec, u64, false, 0)
// clang-format on

#define ZLUDA_PTX_ENUMERATOR(name, ...) name,
enum class Type : uint8_t { ZLUDA_PTX_TYPES(ZLUDA_PTX_ENUMERATOR) };
enum class SpecialRegister : uint8_t { ZLUDA_PTX_SPECIAL_REGISTERS(ZLUDA_PTX_ENUMERATOR) };
#undef ZLUDA_PTX_ENUMERATOR

enum class StateSpace : uint8_t { generic, reg, global, shared, local, constant, param, tex };

/// The PTX spelling, without the dot or %.
std::string_view name(Opcode opcode);
std::string_view name(Modifier modifier);
std::string_view name(Type type);
std::string_view name(StateSpace space);
std::string_view name(SpecialRegister special);

std::optional<Opcode> find_opcode(std::string_view spelling);
std::optional<Modifier> find_modifier(std::string_view spelling);
std::optional<Type> find_type(std::string_view spelling);

unsigned bit_width(Type type);

/// The state space that a modifier names, if it names one.
std::optional<StateSpace> state_space(Modifier modifier);

struct SpecialRegisterTraits {
    Type type;       ///< Of one component.
    bool is_vector;  ///< Has .x, .y, .z and .w.
    uint8_t count;   ///< 32 for %envreg0 to %envreg31; 0 if it has no number.
};
SpecialRegisterTraits traits(SpecialRegister special);

}  // namespace zluda::ptx
