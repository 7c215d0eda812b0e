// Fast paths for loads and stores whose lanes all fall in one allocation. Anything else goes to run_access.
#include "softgpu/executor/semantics/lanes.h"
#include "softgpu/executor/semantics/memory.h"

namespace zluda::softgpu::SOFTGPU_VARIANT {
namespace {

/// Address patterns are recognised in groups of this many lanes, so that the rows of a narrow tile count too.
constexpr u32 kGroup = 8;
using Group = u32 __attribute__((ext_vector_type(kGroup), may_alias));

/// Lane n's data is at origin + offset[n], provided that offset[n] - lowest <= span.
struct Window {
    uintptr_t origin;
    u32 lowest;
    u32 span;

    SOFTGPU_INLINE std::byte* at(u32 offset) const { return reinterpret_cast<std::byte*>(origin + offset); }
    SOFTGPU_INLINE LaneMask outside(Lanes offsets) const { return ballot(offsets - lowest > span); }
};

/// Makes the compiler finish its copies. It might otherwise split a lane's access, which other threads would see torn.
SOFTGPU_INLINE void materialise(const void* data) { asm volatile("" : : "r"(data) : "memory"); }

SOFTGPU_INLINE Lanes from_group_leaders(Lanes value) {
    return __builtin_shufflevector(value, value, 0, 0, 0, 0, 0, 0, 0, 0, 8, 8, 8, 8, 8, 8, 8, 8, 16, 16, 16, 16, 16, 16,
                                   16, 16, 24, 24, 24, 24, 24, 24, 24, 24);
}

/// One size of access.
template <u32 kBytes>
struct Transfer {
    static constexpr u32 kDwords = (kBytes + 3) / 4;
    using Word = std::conditional_t<kBytes == 1, u8, std::conditional_t<kBytes == 2, u16, u32>>;
    /// The lanes' data as it lies in memory.
    using Packed = Word[kLanes][kDwords];

    SOFTGPU_INLINE static bool consecutive(Lanes offsets) {
        return ballot(offsets != from_group_leaders(offsets) + kLaneIds % kGroup * kBytes) == 0;
    }

    [[gnu::noinline]] static void unpack(const Packed& packed, VectorRegister* to, LaneMask exec) {
        VectorRegister values[kDwords];
#pragma clang loop vectorize_width(kGroup) interleave_count(1)
        for (u32 lane = 0; lane < kLanes; ++lane) {
            for (u32 n = 0; n < kDwords; ++n) values[n].lane[lane] = packed[lane][n];
        }
        for (u32 n = 0; n < kDwords; ++n) write_active(to[n], lanes(values[n]), exec);
    }

    [[gnu::noinline]] static void pack(const VectorRegister* __restrict from, Packed& __restrict packed) {
#pragma clang loop vectorize_width(kGroup) interleave_count(1)
        for (u32 lane = 0; lane < kLanes; ++lane) {
            for (u32 n = 0; n < kDwords; ++n) packed[lane][n] = Word(from[n].lane[lane]);
        }
    }

    [[gnu::noinline]] static void gather(Window window, const VectorRegister& offsets, Packed& packed) {
#pragma unroll 8
        for (u32 lane = 0; lane < kLanes; ++lane) std::memcpy(packed[lane], window.at(offsets.lane[lane]), kBytes);
    }

    /// Inactive lanes are read too, so their offsets must be in the window.
    SOFTGPU_INLINE static void load(Window window, VectorRegister& offsets, VectorRegister* to, LaneMask exec) {
        alignas(64) Packed packed;
        if (ballot(lanes(offsets) != from_group_leaders(lanes(offsets))) == 0) {
            Word leaders[kLanes / kGroup][kDwords];
            for (u32 g = 0; g < kLanes / kGroup; ++g)
                std::memcpy(leaders[g], window.at(offsets.lane[g * kGroup]), kBytes);
            if constexpr (kDwords > 1) materialise(leaders);
            for (u32 n = 0; n < kDwords; ++n) {
                VectorRegister value;
                for (u32 g = 0; g < kLanes / kGroup; ++g) reinterpret_cast<Group*>(value.lane)[g] = leaders[g][n];
                write_active(to[n], lanes(value), exec);
            }
        } else if (consecutive(lanes(offsets))) {
            VectorRegister value;
            for (u32 first = 0; first < kLanes; first += kGroup) {
                void* place = kBytes == 4 ? static_cast<void*>(&value.lane[first]) : packed[first];
                std::memcpy(place, window.at(offsets.lane[first]), kGroup * kBytes);
            }
            if constexpr (kBytes == 4) return write_active(*to, lanes(value), exec);
            unpack(packed, to, exec);
        } else {
            const VectorRegister copy = offsets;
            gather(window, copy, packed);
            unpack(packed, to, exec);
        }
    }

    SOFTGPU_INLINE static void store(Window window, VectorRegister& offsets, const VectorRegister* from,
                                     LaneMask exec) {
        alignas(64) Packed packed;
        if constexpr (kBytes != 4) pack(from, packed);
        const auto data = [&](u32 lane) {
            return kBytes == 4 ? static_cast<const void*>(&from->lane[lane]) : packed[lane];
        };
        if (exec == kAllLanes && consecutive(lanes(offsets))) {
            for (u32 first = 0; first < kLanes; first += kGroup) {
                std::memcpy(window.at(offsets.lane[first]), data(first), kGroup * kBytes);
            }
            return;
        }
        for (LaneMask left = exec; left != 0; left &= left - 1) {
            const u32 lane = std::countr_zero(left);
            std::memcpy(window.at(offsets.lane[lane]), data(lane), kBytes);
        }
    }

    /// False if an active lane is outside the window.
    template <bool kStore>
    SOFTGPU_INLINE static bool run(Wave& wave, const Step* step, Window window, Lanes lane_offsets) {
        const LaneMask exec = wave.exec();
        if (const LaneMask outside = window.outside(lane_offsets); outside != 0) [[unlikely]] {
            if (outside & exec) return false;
            lane_offsets = select(outside, window.lowest, lane_offsets);
        }
        VectorRegister offsets;
        lanes(offsets) = lane_offsets;
        if constexpr (kStore) {
            store(window, offsets, &wave.vector[step->source[2]], exec);
        } else {
            load(window, offsets, &wave.vector[step->destination], exec);
        }
        return true;
    }
};

template <u32 kBytes, bool kStore>
SOFTGPU_INLINE bool try_lds(Wave& wave, const Step* step) {
    if (wave.lds_bytes < kBytes) return false;
    const Window window{reinterpret_cast<uintptr_t>(wave.lds), 0, wave.lds_bytes - kBytes};
    return Transfer<kBytes>::template run<kStore>(wave, step, window,
                                                  lanes(wave.vector[step->source[0]]) + step->immediate);
}

/// Whether the active lanes agree.
SOFTGPU_INLINE bool uniform(VectorRegister& reg, u32 first, LaneMask exec) {
    return (ballot(lanes(reg) != reg.lane[first]) & exec) == 0;
}

template <u32 kBytes, bool kStore>
SOFTGPU_INLINE bool try_global(Wave& wave, const Step* step) {
    if (wave.exec() == 0) return true;
    const u32 first = std::countr_zero(wave.exec());
    VectorRegister* address = &wave.vector[step->source[0]];
    u64 base = wave.read_scalar<u64>(step->source[1]) + step->immediate;
    if (step->source[1] == kZero) {
        if (!uniform(address[1], first, wave.exec())) return false;
        base += u64{address[1].lane[first]} << 32;
    }
    const u32 offset = address->lane[first];
    const Region* region = wave.memory->find(step, base + offset);
    if (!region || (kStore && !region->writable)) return false;
    const u64 before = base + offset - region->begin;
    if (before + kBytes > region->size) return false;
    const auto below = u32(std::min<u64>(before, offset));
    const auto above = u32(std::min<u64>(region->size - before - kBytes, UINT32_MAX - offset));
    // A window of nearly 4 GiB would let consecutive offsets wrap around.
    const Window window{reinterpret_cast<uintptr_t>(region->host) + before - offset, offset - below,
                        std::min(below + above, UINT32_MAX - kLanes * kBytes)};
    return Transfer<kBytes>::template run<kStore>(wave, step, window, lanes(*address));
}

template <u32 kBytes, bool kStore>
SOFTGPU_INLINE bool try_scratch(Wave& wave, const Step* step) {
    using Sized = Transfer<kBytes>;
    const LaneMask exec = wave.exec();
    if (exec == 0) return true;
    const u32 first = std::countr_zero(exec);
    VectorRegister offsets;
    lanes(offsets) = lanes(wave.vector[step->source[0]]) + (wave.scalar[step->source[1]] + step->immediate);
    const LaneFlags unfit =
        lanes(offsets) > wave.scratch_bytes - kBytes || lanes(offsets) % sizeof(typename Sized::Word) != 0;
    if (wave.scratch_bytes < kBytes || ballot(unfit) & exec) return false;

    VectorRegister* registers = &wave.vector[kStore ? step->source[2] : step->destination];
    if (kBytes >= 4 && uniform(offsets, first, exec)) {
        VectorRegister* rows = &wave.scratch[offsets.lane[first] / 4];
        for (u32 n = 0; n < Sized::kDwords; ++n)
            write_active(kStore ? rows[n] : registers[n], lanes(kStore ? registers[n] : rows[n]), exec);
        return true;
    }
    for (LaneMask left = exec; left != 0; left &= left - 1) {
        const u32 lane = std::countr_zero(left);
        for (u32 n = 0; n < Sized::kDwords; ++n) {
            auto* dword = reinterpret_cast<std::byte*>(&wave.scratch[offsets.lane[lane] / 4 + n].lane[lane]);
            if (!kStore) registers[n].lane[lane] = 0;
            void* ours = &registers[n].lane[lane];
            void* theirs = dword + offsets.lane[lane] % 4;
            std::memcpy(kStore ? theirs : ours, kStore ? ours : theirs, sizeof(typename Sized::Word));
        }
    }
    return true;
}

template <bool (*kTry)(Wave&, const Step*)>
void run_transfer(Wave& wave, const Step* step) {
    if (!kTry(wave, step)) [[unlikely]] {
        [[clang::musttail]] return run_access(wave, step);
    }
    SOFTGPU_CONTINUE(wave, step + 1);
}

template <u32 kBytes, bool kStore>
void run_flat(Wave& wave, const Step* step) {
    VectorRegister& high = wave.vector[step->source[0] + 1];
    const u32 first = std::countr_zero(wave.exec()) % kLanes;
    const u64 aperture = u64{high.lane[first]} << 32;
    const Handler handler = !uniform(high, first, wave.exec()) ? run_access
                            : aperture == kSharedAperture      ? run_transfer<try_lds<kBytes, kStore>>
                            : aperture == kPrivateAperture     ? run_transfer<try_scratch<kBytes, kStore>>
                                                               : run_transfer<try_global<kBytes, kStore>>;
    [[clang::musttail]] return handler(wave, step);
}

/// ds_bpermute: each lane reads the lane that its address names, and gets zero from an inactive one.
void permute_backward(Wave& wave, const Step* step) {
    VectorRegister data, from, result;
    lanes(data) = select(wave.exec(), lanes(wave.vector[step->source[1]]), 0);
    lanes(from) = (lanes(wave.vector[step->source[0]]) + step->immediate) / 4 % kLanes;
    for (u32 first = 0; first < kLanes; first += kGroup) {
        const Group wanted = *reinterpret_cast<Group*>(&from.lane[first]);
        Group found = 0;
        for (u32 g = 0; g < kLanes / kGroup; ++g) {
            found =
                wanted / kGroup == g ? __builtin_shufflevector(reinterpret_cast<Group*>(data.lane)[g], wanted) : found;
        }
        *reinterpret_cast<Group*>(&result.lane[first]) = found;
    }
    write_active(wave.vector[step->destination], lanes(result), wave.exec());
    SOFTGPU_CONTINUE(wave, step + 1);
}

template <u32 kBytes, bool kStore>
void add_spaces(OperationTable& table, const char* suffix) {
    table.add("global #", suffix, run_transfer<try_global<kBytes, kStore>>);
    table.add("lds #", suffix, run_transfer<try_lds<kBytes, kStore>>);
    table.add("scratch #", suffix, run_transfer<try_scratch<kBytes, kStore>>);
    table.add("flat #", suffix, run_flat<kBytes, kStore>);
}

template <u32 kBytes>
void add_size(OperationTable& table, const char* load, const char* store) {
    add_spaces<kBytes, false>(table, load);
    add_spaces<kBytes, true>(table, store);
}

}  // namespace

void add_transfers(OperationTable& table) {
    table.add("ds_bpermute_b32", "", permute_backward);
    add_size<1>(table, "load 1", "store 1");
    add_size<2>(table, "load 2", "store 2");
    add_size<4>(table, "load 4", "store 4");
    add_size<8>(table, "load 8", "store 8");
    add_size<12>(table, "load 12", "store 12");
    add_size<16>(table, "load 16", "store 16");
}

}  // namespace zluda::softgpu::SOFTGPU_VARIANT
