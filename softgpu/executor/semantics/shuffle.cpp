// Moves between lanes.
#include "softgpu/executor/semantics/shuffle.h"

#include "softgpu/executor/semantics/lanes.h"

namespace zluda::softgpu::SOFTGPU_VARIANT {
namespace {

constexpr u32 kRow = 16;

/// Lane n gets lane from[n] % kLanes of `data`. The host can do this only within one of its vectors.
SOFTGPU_INLINE Lanes permute(const VectorRegister& data, Lanes from) {
    VectorRegister indices, result;
    lanes(indices) = from % kLanes;
    if constexpr (kWideHost) {
        using Part = u32 __attribute__((ext_vector_type(kHostLanes), may_alias));
        // In butterflies and broadcasts, each host vector reads only one other.
        Part strays = 0;
        for (u32 part = 0; part < kLanes / kHostLanes; ++part)
            strays |= reinterpret_cast<Part*>(indices.lane)[part] ^ indices.lane[part * kHostLanes];
        if (__builtin_reduce_or(strays / kHostLanes) == 0) {
            for (u32 part = 0; part < kLanes / kHostLanes; ++part) {
                reinterpret_cast<Part*>(result.lane)[part] = __builtin_shufflevector(
                    reinterpret_cast<const Part*>(data.lane)[indices.lane[part * kHostLanes] / kHostLanes],
                    reinterpret_cast<Part*>(indices.lane)[part]);
            }
            return lanes(result);
        }
        for (u32 part = 0; part < kLanes / kHostLanes; ++part) {
            const Part wanted = reinterpret_cast<Part*>(indices.lane)[part];
            Part found = 0;
            for (u32 other = 0; other < kLanes / kHostLanes; ++other) {
                const Part candidates =
                    __builtin_shufflevector(reinterpret_cast<const Part*>(data.lane)[other], wanted);
                found = wanted / kHostLanes == other ? candidates : found;
            }
            reinterpret_cast<Part*>(result.lane)[part] = found;
        }
    } else {
        for (u32 lane = 0; lane < kLanes; ++lane) result.lane[lane] = data.lane[indices.lane[lane]];
    }
    return lanes(result);
}

/// Gives zero to the lanes with no valid source, and returns the lanes to write.
SOFTGPU_INLINE LaneMask apply(const Wave& wave, const Step* step, Lanes from, Lanes& result) {
    const auto& shuffle = step->details<Shuffle>();
    const LaneMask readable = shuffle.reads_inactive ? kAllLanes : wave.exec(step);
    result = permute(wave.vector[step->source[0]], from);
    if (readable == kAllLanes && __builtin_reduce_or(from) < kLanes) return wave.exec(step) & shuffle.enabled;
    const LaneFlags valid = LaneFlags((Lanes(readable) << (31 - from % kLanes)) & ~from) >> 31;
    result &= Lanes(valid);
    return wave.exec(step) & shuffle.enabled & (shuffle.zero_if_invalid ? kAllLanes : ballot(valid));
}

SOFTGPU_INLINE Lanes pattern_of(const Step* step) {
    return *reinterpret_cast<const Lanes*>(step->details<Shuffle>().from.lane);
}

void swizzle(Wave& wave, const Step* step) {
    Lanes result;
    const LaneMask written = apply(wave, step, pattern_of(step), result);
    write_active(wave.vector[step->destination], result, written);
    SOFTGPU_CONTINUE(wave, step + 1);
}

/// Fetches the first source of a DPP instruction, and narrows EXEC to the lanes that it may write.
void begin_dpp(Wave& wave, const Step* step) {
    wave.scalar[kSavedExec] = wave.exec(step);
    wave.scalar[kExec] = apply(wave, step, pattern_of(step), lanes(wave.vector[step->destination]));
    SOFTGPU_CONTINUE(wave, step + 1);
}

/// The second and third sources hold four bits for each lane of a row.
template <u32 kOtherRow>
void permute_rows(Wave& wave, const Step* step) {
    const Lanes selectors =
        kLaneIds % kRow < 8 ? Lanes(wave.scalar_source<u32>(step, 1)) : Lanes(wave.scalar_source<u32>(step, 2));
    Lanes result;
    const LaneMask written =
        apply(wave, step, ((kLaneIds & kRow) ^ kOtherRow) | (selectors >> kLaneIds % 8 * 4 & 15), result);
    write_active(wave.vector[step->destination], result, written);
    SOFTGPU_CONTINUE(wave, step + 1);
}

/// The same with a selector for each lane.
template <u32 kOtherRow>
void permute_rows_freely(Wave& wave, const Step* step) {
    Lanes result;
    const LaneMask written =
        apply(wave, step, ((kLaneIds & kRow) ^ kOtherRow) | lanes(wave.vector[step->source[1]]) % kRow, result);
    write_active(wave.vector[step->destination], result, written);
    SOFTGPU_CONTINUE(wave, step + 1);
}

/// Each lane reads the lane that its address names, and gets zero from an inactive one.
void permute_backward(Wave& wave, const Step* step) {
    VectorRegister data = wave.vector[step->source[1]];
    if (wave.exec(step) != kAllLanes) lanes(data) = select(wave.exec(step), lanes(data), 0);
    const Lanes from = (lanes(wave.vector[step->source[0]]) + step->immediate) / 4;
    write_active(wave.vector[step->destination], permute(data, from), wave.exec(step));
    SOFTGPU_CONTINUE(wave, step + 1);
}

}  // namespace

void add_shuffles(OperationTable& table) {
    table.add("begin dpp", "", begin_dpp);
    table.add("v_permlane16_b32", "", permute_rows<0>);
    table.add("v_permlanex16_b32", "", permute_rows<kRow>);
    table.add("ds_swizzle_b32", "", swizzle);
    table.add("ds_bpermute_b32", "", permute_backward);
    table.add("v_permlane16_var_b32", "", permute_rows_freely<0>);
    table.add("v_permlanex16_var_b32", "", permute_rows_freely<kRow>);
}

}  // namespace zluda::softgpu::SOFTGPU_VARIANT
