// Fast paths for loads and stores whose lanes all fall in one allocation. Anything else goes to run_access.
#include "softgpu/executor/semantics/lanes.h"
#include "softgpu/executor/semantics/memory.h"

namespace zluda::softgpu::SOFTGPU_VARIANT {
namespace {

/// Address patterns are recognised in groups of this many lanes, so that the rows of a narrow tile count too.
constexpr u32 kGroup = 8;
using Group = u32 __attribute__((ext_vector_type(kGroup), may_alias));

/// A lane's offset is its address register plus `added`. Its data is at origin + offset, if offset - lowest <= span.
struct Window {
    uintptr_t origin;
    u32 lowest;
    u32 span;
    u32 added;

    SOFTGPU_INLINE std::byte* at(u32 offset) const { return reinterpret_cast<std::byte*>(origin + offset); }
};

/// Makes the compiler finish its copies. It might otherwise split a lane's access, which other threads would see torn.
SOFTGPU_INLINE void materialise(const void* data) { asm volatile("" : : "r"(data) : "memory"); }

SOFTGPU_INLINE Lanes from_group_leaders(Lanes value) {
    return __builtin_shufflevector(value, value, 0, 0, 0, 0, 0, 0, 0, 0, 8, 8, 8, 8, 8, 8, 8, 8, 16, 16, 16, 16, 16, 16,
                                   16, 16, 24, 24, 24, 24, 24, 24, 24, 24);
}

/// The distance between neighbouring lanes' addresses, if it is 0 or `size` in every group.
SOFTGPU_INLINE std::optional<u32> regular_stride(VectorRegister& address, u32 size) {
    const Lanes distances = lanes(address) - from_group_leaders(lanes(address));
    if (__builtin_reduce_or(distances) == 0) return 0;
    if (__builtin_reduce_or(distances ^ kLaneIds % kGroup * size) == 0) return size;
    return std::nullopt;
}

/// Whether the active lanes agree.
SOFTGPU_INLINE bool uniform(VectorRegister& reg, u32 first, LaneMask exec) {
    const Lanes differences = lanes(reg) ^ reg.lane[first];
    return __builtin_reduce_or(differences) == 0 || (exec != kAllLanes && (ballot(differences != 0) & exec) == 0);
}

/// One size of access. Each function returns false, with nothing done, if an address is outside the window.
template <u32 kBytes>
struct Transfer {
    static constexpr u32 kDwords = (kBytes + 3) / 4;
    static constexpr u32 kGroups = kLanes / kGroup;
    using Word = std::conditional_t<kBytes == 1, u8, std::conditional_t<kBytes == 2, u16, u32>>;
    /// The lanes' data as it lies in memory.
    using Packed = Word[kLanes][kDwords];
    using Starts = std::array<std::byte*, kGroups>;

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

    /// Finds where each group begins.
    SOFTGPU_INLINE static bool locate(Window window, const VectorRegister& address, u32 stride, Starts& starts) {
        u32 furthest = 0;
        for (u32 g = 0; g < kGroups; ++g) {
            const u32 offset = address.lane[g * kGroup] + window.added;
            starts[g] = window.at(offset);
            furthest = std::max(furthest, offset - window.lowest);
        }
        return u64{furthest} + (kGroup - 1) * stride <= window.span;
    }

    /// Inactive lanes are read too.
    SOFTGPU_INLINE static bool load_regular(Window window, const VectorRegister& address, u32 stride,
                                            VectorRegister* to, LaneMask exec) {
        Starts starts;
        if (!locate(window, address, stride, starts)) return false;
        if (stride == 0) {
            Word leaders[kGroups][kDwords];
            for (u32 g = 0; g < kGroups; ++g) std::memcpy(leaders[g], starts[g], kBytes);
            if constexpr (kDwords > 1) materialise(leaders);
#pragma unroll
            for (u32 n = 0; n < kDwords; ++n) {
                VectorRegister value;
                for (u32 g = 0; g < kGroups; ++g) reinterpret_cast<Group*>(value.lane)[g] = leaders[g][n];
                write_active(to[n], lanes(value), exec);
            }
        } else if constexpr (kBytes == 4) {
            VectorRegister value;
            for (u32 g = 0; g < kGroups; ++g) std::memcpy(&value.lane[g * kGroup], starts[g], kGroup * kBytes);
            write_active(*to, lanes(value), exec);
        } else {
            Packed packed;
            for (u32 g = 0; g < kGroups; ++g) std::memcpy(packed[g * kGroup], starts[g], kGroup * kBytes);
            unpack(packed, to, exec);
        }
        return true;
    }

    SOFTGPU_INLINE static bool store_consecutive(Window window, const VectorRegister& address,
                                                 const VectorRegister* from) {
        Starts starts;
        if (!locate(window, address, kBytes, starts)) return false;
        Packed packed;
        if constexpr (kBytes != 4) pack(from, packed);
        for (u32 g = 0; g < kGroups; ++g) {
            std::memcpy(starts[g], kBytes == 4 ? static_cast<const void*>(&from->lane[g * kGroup]) : packed[g * kGroup],
                        kGroup * kBytes);
        }
        return true;
    }

    /// Builds host vectors in registers. One that was stored a lane at a time would stall the step that reads it.
    SOFTGPU_INLINE static void gather(Window window, const VectorRegister& offsets, VectorRegister& to) {
        materialise(&offsets);
        for (u32 g = 0; g < kGroups; ++g) {
            Group values;
#pragma unroll
            for (u32 n = 0; n < kGroup; ++n) {
                Word value;
                std::memcpy(&value, window.at(offsets.lane[g * kGroup + n]), sizeof value);
                values[n] = value;
            }
            reinterpret_cast<volatile Group*>(to.lane)[g] = values;
        }
    }

    template <bool kStore>
    [[gnu::noinline]] static bool run_scattered(Wave& wave, const Step* step, Window window) {
        const LaneMask exec = wave.exec(step);
        VectorRegister offsets;
        lanes(offsets) = lanes(wave.vector[step->source[0]]) + window.added;
        const LaneMask outside = ballot(lanes(offsets) - window.lowest > window.span);
        if (outside & exec) return false;
        if constexpr (!kStore && kDwords == 1) {
            if (exec == kAllLanes) {
                gather(window, offsets, wave.vector[step->destination]);
                return true;
            }
        }
        Packed packed;
        if constexpr (kStore) pack(&wave.vector[step->source[2]], packed);
        const auto move = [&](u32 lane) {
            void* theirs = window.at(offsets.lane[lane]);
            std::memcpy(kStore ? theirs : packed[lane], kStore ? packed[lane] : theirs, kBytes);
        };
        if (exec == kAllLanes) {
#pragma unroll 8
            for (u32 lane = 0; lane < kLanes; ++lane) move(lane);
        } else {
            for (LaneMask left = exec; left != 0; left &= left - 1) move(std::countr_zero(left));
        }
        if constexpr (!kStore) unpack(packed, &wave.vector[step->destination], exec);
        return true;
    }

    template <bool kStore>
    SOFTGPU_INLINE static bool run(Wave& wave, const Step* step, Window window) {
        VectorRegister& address = wave.vector[step->source[0]];
        const std::optional<u32> stride = regular_stride(address, kBytes);
        if constexpr (kStore) {
            if (stride == kBytes && wave.exec(step) == kAllLanes &&
                store_consecutive(window, address, &wave.vector[step->source[2]]))
                return true;
        } else {
            if (stride && load_regular(window, address, *stride, &wave.vector[step->destination], wave.exec(step)))
                return true;
        }
        return run_scattered<kStore>(wave, step, window);
    }
};

SOFTGPU_INLINE Window lds_window(const Wave& wave, u32 bytes, u32 offset) {
    return {reinterpret_cast<uintptr_t>(wave.lds), 0, wave.lds_bytes - bytes, offset};
}

template <u32 kBytes, bool kStore>
SOFTGPU_INLINE bool try_lds(Wave& wave, const Step* step) {
    return wave.lds_bytes >= kBytes &&
           Transfer<kBytes>::template run<kStore>(wave, step, lds_window(wave, kBytes, step->immediate));
}

/// A shortcut past the next two steps, which load a dword each from the same address register.
void load_lds_pair(Wave& wave, const Step* step) {
    VectorRegister& address = wave.vector[step->source[0]];
    const std::optional<u32> stride = regular_stride(address, 4);
    const auto load = [&](const Step& part) __attribute__((always_inline)) {
        return Transfer<4>::load_regular(lds_window(wave, 4, part.immediate), address, *stride,
                                         &wave.vector[part.destination], wave.exec(step));
    };
    if (wave.lds_bytes >= 4 && stride && load(step[1]) && load(step[2])) [[likely]] {
        SOFTGPU_CONTINUE(wave, step + 3);
    }
    SOFTGPU_CONTINUE(wave, step + 1);
}

/// One host thread runs the whole workgroup, so LDS needs no atomic instructions.
template <bool kIsAddition>
SOFTGPU_INLINE bool try_lds_atomic(Wave& wave, const Step* step) {
    VectorRegister offsets;
    lanes(offsets) = lanes(wave.vector[step->source[0]]) + step->immediate;
    const LaneMask exec = wave.exec(step);
    if (wave.lds_bytes < 4 || ballot(lanes(offsets) > wave.lds_bytes - 4 || lanes(offsets) % 4 != 0) & exec)
        return false;
    const auto& access = step->details<Access>();
    const u32* data = wave.vector[step->source[2]].lane;
    const u32* second = wave.vector[step->source[3]].lane;
    std::byte* lds = wave.lds;
    VectorRegister old;
    for (LaneMask left = exec; left != 0; left &= left - 1) {
        const u32 lane = std::countr_zero(left);
        u32& location = *reinterpret_cast<u32*>(lds + offsets.lane[lane]);
        old.lane[lane] = location;
        location = kIsAddition ? location + data[lane]
                               : u32(access.atomic.update(location, data[lane], second[lane], wave.mode()));
    }
    if (access.kind == Access::Kind::returning_atomic) write_active(wave.vector[step->destination], lanes(old), exec);
    return true;
}

template <u32 kBytes, bool kStore>
SOFTGPU_INLINE bool try_global(Wave& wave, const Step* step) {
    if (wave.exec(step) == 0) return true;
    const u32 first = std::countr_zero(wave.exec(step));
    VectorRegister* address = &wave.vector[step->source[0]];
    u64 base = wave.read_scalar<u64>(step->source[1]) + step->immediate;
    if (step->source[1] == kZero) {
        if (!uniform(address[1], first, wave.exec(step))) return false;
        base += u64{address[1].lane[first]} << 32;
    }
    const u32 offset = address->lane[first];
    const Region* region = wave.memory->find(step, base + offset);
    if (!region || (kStore && !region->writable)) return false;
    const u64 before = base + offset - region->begin;
    if (before + kBytes > region->size) return false;
    const auto below = u32(std::min<u64>(before, offset));
    const auto above = u32(std::min<u64>(region->size - before - kBytes, UINT32_MAX - offset));
    const Window window{reinterpret_cast<uintptr_t>(region->host) + before - offset, offset - below, below + above, 0};
    return Transfer<kBytes>::template run<kStore>(wave, step, window);
}

template <u32 kBytes, bool kStore>
SOFTGPU_INLINE bool try_scratch(Wave& wave, const Step* step) {
    using Sized = Transfer<kBytes>;
    const LaneMask exec = wave.exec(step);
    if (exec == 0) return true;
    const u32 first = std::countr_zero(exec);
    VectorRegister offsets;
    lanes(offsets) = lanes(wave.vector[step->source[0]]) + (wave.scalar[step->source[1]] + step->immediate);
    const LaneFlags unfit =
        lanes(offsets) > wave.scratch_bytes - kBytes || lanes(offsets) % sizeof(typename Sized::Word) != 0;
    if (wave.scratch_bytes < kBytes || ballot(unfit) & exec) return false;

    VectorRegister* registers = &wave.vector[kStore ? step->source[2] : step->destination];
    if (kBytes >= 4 && uniform(offsets, first, exec)) {
        VectorRegister* rows = &wave.scratch[step->half][offsets.lane[first] / 4];
        for (u32 n = 0; n < Sized::kDwords; ++n)
            write_active(kStore ? rows[n] : registers[n], lanes(kStore ? registers[n] : rows[n]), exec);
        return true;
    }
    for (LaneMask left = exec; left != 0; left &= left - 1) {
        const u32 lane = std::countr_zero(left);
        for (u32 n = 0; n < Sized::kDwords; ++n) {
            auto* dword =
                reinterpret_cast<std::byte*>(&wave.scratch[step->half][offsets.lane[lane] / 4 + n].lane[lane]);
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
    const u32 first = std::countr_zero(wave.exec(step)) % kLanes;
    const u64 aperture = u64{high.lane[first]} << 32;
    const Handler handler = !uniform(high, first, wave.exec(step)) ? run_access
                            : aperture == kSharedAperture          ? run_transfer<try_lds<kBytes, kStore>>
                            : aperture == kPrivateAperture         ? run_transfer<try_scratch<kBytes, kStore>>
                                                                   : run_transfer<try_global<kBytes, kStore>>;
    [[clang::musttail]] return handler(wave, step);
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
    table.add("lds load pair", "", load_lds_pair);
    table.add("lds add", "", run_transfer<try_lds_atomic<true>>);
    table.add("lds atomic", "", run_transfer<try_lds_atomic<false>>);

    add_size<1>(table, "load 1", "store 1");
    add_size<2>(table, "load 2", "store 2");
    add_size<4>(table, "load 4", "store 4");
    add_size<8>(table, "load 8", "store 8");
    add_size<12>(table, "load 12", "store 12");
    add_size<16>(table, "load 16", "store 16");
}

}  // namespace zluda::softgpu::SOFTGPU_VARIANT
