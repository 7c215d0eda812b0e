// Moves the lanes' data between registers and memory, once transfer.cpp has found where it lies.
#pragma once

#include "softgpu/executor/semantics/lanes.h"

namespace zluda::softgpu::SOFTGPU_VARIANT {

/// Address patterns are recognised in groups of this many lanes, so that the rows of a narrow tile count too.
constexpr u32 kGroup = 8;
using Group = u32 __attribute__((ext_vector_type(kGroup), may_alias));
constexpr u32 kGroups = kLanes / kGroup;
constexpr Group kGroupLanes = {0, 1, 2, 3, 4, 5, 6, 7};
/// Where each group's data begins.
using Starts = std::array<std::byte*, kGroups>;

/// A lane's offset is its address register plus `added`. Its data is at origin + offset, if offset - lowest <= span.
struct Window {
    uintptr_t origin;
    u32 lowest;
    u32 span;
    u32 added;

    SOFTGPU_INLINE std::byte* at(u32 offset) const { return reinterpret_cast<std::byte*>(origin + offset); }
};

/// Makes the compiler finish its copies, and read them back from memory.
SOFTGPU_INLINE void materialise(const void* data) { asm volatile("" : : "r"(data) : "memory"); }

/// In one access, wherever it lies. The compiler might otherwise split it, which other threads would see torn.
template <typename T>
SOFTGPU_INLINE T read_whole(const std::byte* place) {
    using Unaligned [[gnu::aligned(1), gnu::may_alias]] = T;
    return *reinterpret_cast<const volatile Unaligned*>(place);
}

// Of each half: two elements of `a`, then two of `b`.
SOFTGPU_INLINE Group evens(Group a, Group b) { return __builtin_shufflevector(a, b, 0, 2, 8, 10, 4, 6, 12, 14); }
SOFTGPU_INLINE Group odds(Group a, Group b) { return __builtin_shufflevector(a, b, 1, 3, 9, 11, 5, 7, 13, 15); }

/// One size of access.
template <u32 kBytes>
struct Transfer {
    static constexpr u32 kDwords = (kBytes + 3) / 4;
    using Word = std::conditional_t<kBytes == 1, u8, std::conditional_t<kBytes == 2, u16, u32>>;
    /// The lanes' data as it lies in memory.
    using Packed = Word[kLanes][kDwords];

    [[gnu::noinline]] static void pack(const VectorRegister* __restrict from, Packed& __restrict packed) {
#pragma clang loop vectorize_width(kGroup) interleave_count(1)
        for (u32 lane = 0; lane < kLanes; ++lane) {
            for (u32 n = 0; n < kDwords; ++n) packed[lane][n] = Word(from[n].lane[lane]);
        }
    }

    /// Each group reads one place. Inactive lanes are read too, here and below.
    template <bool kMayTear>
    SOFTGPU_INLINE static void load_same(const Starts& starts, VectorRegister* to, LaneMask exec) {
        Word copies[kGroups][kDwords];
        constexpr bool kCopied = kDwords > 1 && !kMayTear;
        if constexpr (kCopied) {
            for (u32 g = 0; g < kGroups; ++g) std::memcpy(copies[g], starts[g], kBytes);
            materialise(copies);
        }
#pragma unroll
        for (u32 n = 0; n < kDwords; ++n) {
            VectorRegister value;
            for (u32 g = 0; g < kGroups; ++g) {
                if constexpr (!kCopied) std::memcpy(&copies[g][n], starts[g] + n * sizeof(Word), sizeof(Word));
                reinterpret_cast<Group*>(value.lane)[g] = copies[g][n];
            }
            write_active(to[n], lanes(value), exec);
        }
    }

    /// Builds host vectors in registers. One that was stored a lane at a time would stall the step that reads it.
    SOFTGPU_INLINE static std::array<Group, kDwords> gather_group(auto place_of) {
        // The host shuffles best within each half of a vector, so the halves are those of the result from the start.
        if constexpr (kDwords == 1) {
            Group values;
#pragma unroll
            for (u32 n = 0; n < kGroup; ++n) values[n] = read_whole<Word>(place_of(n));
            return {values};
        } else if constexpr (kDwords == 2) {
            using Pairs = u64 __attribute__((ext_vector_type(4)));
            const auto pair = [&](u32 n) __attribute__((always_inline)) { return read_whole<u64>(place_of(n)); };
            const auto a = Group(Pairs{pair(0), pair(1), pair(4), pair(5)});
            const auto b = Group(Pairs{pair(2), pair(3), pair(6), pair(7)});
            return {evens(a, b), odds(a, b)};
        } else if constexpr (kDwords == 3) {
            const auto [x, y] = Transfer<8>::gather_group(place_of);
            return {x, y, Transfer<4>::gather_group([&](u32 n) { return place_of(n) + 8; })[0]};
        } else {
            using Quad = u32 __attribute__((ext_vector_type(4)));
            Group rows[4];
#pragma unroll
            for (u32 n = 0; n < 4; ++n) {
                rows[n] = __builtin_shufflevector(read_whole<Quad>(place_of(n)), read_whole<Quad>(place_of(n + 4)), 0,
                                                  1, 2, 3, 4, 5, 6, 7);
            }
            const Group xz[] = {evens(rows[0], rows[1]), evens(rows[2], rows[3])};
            const Group yw[] = {odds(rows[0], rows[1]), odds(rows[2], rows[3])};
            return {evens(xz[0], xz[1]), evens(yw[0], yw[1]), odds(xz[0], xz[1]), odds(yw[0], yw[1])};
        }
    }

    /// Every lane's place must be readable.
    SOFTGPU_INLINE static void gather(auto place_of, VectorRegister* to, LaneMask exec) {
        for (u32 g = 0; g < kGroups; ++g) {
            auto found = gather_group([&](u32 n) __attribute__((always_inline)) { return place_of(g, n); });
            const auto group = [&](u32 n) { return reinterpret_cast<volatile Group*>(to[n].lane) + g; };
            if (exec != kAllLanes) {
                const auto inactive = (Group(exec >> g * kGroup) & Group(1) << kGroupLanes) == 0;
#pragma unroll
                for (u32 n = 0; n < kDwords; ++n) found[n] = inactive ? *group(n) : found[n];
            }
#pragma unroll
            for (u32 n = 0; n < kDwords; ++n) *group(n) = found[n];
        }
    }

    SOFTGPU_INLINE static void load_consecutive(const Starts& starts, VectorRegister* to, LaneMask exec) {
        if constexpr (kDwords == 1) {
            using Words = Word __attribute__((ext_vector_type(kGroup)));
            VectorRegister value;
            for (u32 g = 0; g < kGroups; ++g)
                reinterpret_cast<Group*>(value.lane)[g] = __builtin_convertvector(read_whole<Words>(starts[g]), Group);
            write_active(*to, lanes(value), exec);
        } else {
            gather([&](u32 g, u32 n) { return starts[g] + n * kBytes; }, to, exec);
        }
    }

    SOFTGPU_INLINE static void store_consecutive(const Starts& starts, const VectorRegister* from) {
        Packed packed;
        if constexpr (kBytes != 4) pack(from, packed);
        for (u32 g = 0; g < kGroups; ++g) {
            std::memcpy(starts[g], kBytes == 4 ? static_cast<const void*>(&from->lane[g * kGroup]) : packed[g * kGroup],
                        kGroup * kBytes);
        }
    }

    SOFTGPU_INLINE static void scatter(const Window window, const VectorRegister& offsets, const VectorRegister* from,
                                       LaneMask exec) {
        Packed packed;
        if constexpr (kDwords > 1) pack(from, packed);
        const auto store = [&](u32 lane) {
            std::memcpy(window.at(offsets.lane[lane]),
                        kDwords > 1 ? static_cast<const void*>(packed[lane]) : &from->lane[lane], kBytes);
        };
        if (exec == kAllLanes) {
#pragma unroll 8
            for (u32 lane = 0; lane < kLanes; ++lane) store(lane);
        } else {
            for (LaneMask left = exec; left != 0; left &= left - 1) store(std::countr_zero(left));
        }
    }

    /// Returns false, with nothing done, if an address is outside the window.
    template <bool kStore>
    [[gnu::noinline]] static bool run_scattered(Wave& wave, const Step* step, const Window& window) {
        const LaneMask exec = wave.exec(step);
        VectorRegister offsets;
        lanes(offsets) = lanes(wave.vector[step->source[0]]) + window.added;
        if (exec != kAllLanes) lanes(offsets) = select(exec, lanes(offsets), window.lowest);
        if (__builtin_reduce_or(lanes(offsets) - window.lowest > window.span) != 0) return false;
        materialise(&offsets);
        if constexpr (kStore) {
            scatter(window, offsets, &wave.vector[step->source[2]], exec);
        } else {
            gather([&offsets, window](u32 g, u32 n) { return window.at(offsets.lane[g * kGroup + n]); },
                   &wave.vector[step->destination], exec);
        }
        return true;
    }
};

}  // namespace zluda::softgpu::SOFTGPU_VARIANT
