// Fast paths for loads and stores whose lanes all fall in one allocation. A step starts at run_regular, for lanes with
// the same or consecutive addresses, and falls back to a scattered transfer and then to run_access.
#include <span>

#include "softgpu/executor/semantics/lanes.h"
#include "softgpu/executor/semantics/memory.h"

namespace zluda::softgpu::SOFTGPU_VARIANT {
namespace {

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

/// Zero if, within each group, the lanes' addresses are `stride` apart.
SOFTGPU_INLINE Group irregularities(const VectorRegister& address, u32 stride) {
    const Group steps = kGroupLanes * stride;
    Group found = 0;
    for (u32 g = 0; g < kGroups; ++g)
        found |= (reinterpret_cast<const Group*>(address.lane)[g] - address.lane[g * kGroup]) ^ steps;
    return found;
}

/// Whether the active lanes agree.
SOFTGPU_INLINE bool uniform(VectorRegister& reg, u32 first, LaneMask exec) {
    const Lanes differences = lanes(reg) ^ reg.lane[first];
    return __builtin_reduce_or(differences) == 0 || (exec != kAllLanes && (ballot(differences != 0) & exec) == 0);
}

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

template <u32 kBytes, bool kStore>
SOFTGPU_INLINE bool try_lds(Wave& wave, const Step* step) {
    const Window window{reinterpret_cast<uintptr_t>(wave.lds), 0, wave.lds_bytes - kBytes, u32(step->immediate)};
    return wave.lds_bytes >= kBytes && Transfer<kBytes>::template run_scattered<kStore>(wave, step, window);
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
    return Transfer<kBytes>::template run_scattered<kStore>(wave, step, window);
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
[[gnu::noinline]] void run_transfer(Wave& wave, const Step* step) {
    if (!kTry(wave, step)) [[unlikely]] {
        [[clang::musttail]] return run_access(wave, step);
    }
    SOFTGPU_CONTINUE(wave, step + 1);
}

// The `locate` functions find the groups' data, if their lanes are `stride` bytes apart and it is all there.

struct Lds {
    /// No other host thread writes to it.
    static constexpr bool kMayTear = true;

    SOFTGPU_INLINE static bool locate(const Wave& wave, const Step* step, u32 stride, u32 bytes, Starts& starts) {
        return locate_at(wave, step, step->immediate, stride, bytes, starts);
    }

    SOFTGPU_INLINE static bool locate_at(const Wave& wave, const Step* step, u32 added, u32 stride, u32 bytes,
                                         Starts& starts) {
        const VectorRegister& address = wave.vector[step->source[0]];
        u32 furthest = 0;
        for (u32 g = 0; g < kGroups; ++g) {
            const u32 offset = address.lane[g * kGroup] + added;
            starts[g] = wave.lds + offset;
            furthest = std::max(furthest, offset);
        }
        return __builtin_reduce_or(irregularities(address, stride)) == 0 &&
               u64{furthest} + (kGroup - 1) * stride + bytes <= wave.lds_bytes;
    }
};

/// Only in the region that the step used last. The scattered transfer looks for another.
template <bool kStore>
struct Global {
    static constexpr bool kMayTear = false;

    SOFTGPU_INLINE static bool locate(const Wave& wave, const Step* step, u32 stride, u32 bytes, Starts& starts) {
        const VectorRegister* address = &wave.vector[step->source[0]];
        const Region& region = wave.memory->hint(step);
        Group irregular = irregularities(*address, stride);
        u64 base = step->immediate - region.begin;
        if (step->source[1] == kZero) {
            for (u32 g = 0; g < kGroups; ++g)
                irregular |= reinterpret_cast<const Group*>(address[1].lane)[g] ^ address[1].lane[0];
            base += u64{address[1].lane[0]} << 32;
        } else {
            base += wave.read_scalar<u64>(step->source[1]);
        }
        const u32 extent = (kGroup - 1) * stride + bytes;
        if (__builtin_reduce_or(irregular) != 0 || region.size < extent || (kStore && !region.writable)) return false;
        for (u32 g = 0; g < kGroups; ++g) {
            const u32 offset = address->lane[g * kGroup];
            // Offsets that wrap around within a group look consecutive, and are not.
            if (base + offset > region.size - extent || offset > UINT32_MAX - (kGroup - 1) * stride) return false;
            starts[g] = region.host + (base + offset);
        }
        if (!kStore && stride != 0) {
            // The host cannot tell our steps apart, so its prefetcher misses strides that the next wave will repeat.
            const uintptr_t advance = wave.memory->advance(step, starts[0]);
            for (const std::byte* start : starts)
                __builtin_prefetch(reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(start) + advance));
        }
        return true;
    }
};

template <typename Place, u32 kBytes, bool kStore, Handler kOtherwise>
void run_regular(Wave& wave, const Step* step) {
    const u32* address = wave.vector[step->source[0]].lane;
    const u32 stride = address[1] - address[0];
    const LaneMask exec = wave.exec(step);
    VectorRegister* registers = &wave.vector[kStore ? step->source[2] : step->destination];
    Starts starts;
    if (stride == kBytes && (!kStore || exec == kAllLanes) && Place::locate(wave, step, kBytes, kBytes, starts)) {
        if constexpr (kStore) {
            Transfer<kBytes>::store_consecutive(starts, registers);
        } else {
            Transfer<kBytes>::load_consecutive(starts, registers, exec);
        }
    } else if (!kStore && stride == 0 && Place::locate(wave, step, 0, kBytes, starts)) {
        Transfer<kBytes>::template load_same<Place::kMayTear>(starts, registers, exec);
    } else {
        [[clang::musttail]] return kOtherwise(wave, step);
    }
    SOFTGPU_CONTINUE(wave, step + 1);
}

template <u32 kBytes, bool kStore>
constexpr Handler kLdsTransfer = run_regular<Lds, kBytes, kStore, run_transfer<try_lds<kBytes, kStore>>>;
template <u32 kBytes, bool kStore>
constexpr Handler kGlobalTransfer =
    run_regular<Global<kStore>, kBytes, kStore, run_transfer<try_global<kBytes, kStore>>>;

template <u32 kBytes, bool kConsecutive>
SOFTGPU_INLINE bool try_lds_run(Wave& wave, const Step* step, const LdsRun& run) {
    Starts lowest;
    if (!Lds::locate_at(wave, step, run.lowest_offset, kConsecutive ? kBytes : 0, run.bytes, lowest)) return false;
    const LaneMask exec = wave.exec(step);
    for (const Step& load : std::span(step, run.count)) {
        Starts starts;
        for (u32 g = 0; g < kGroups; ++g) starts[g] = lowest[g] + (load.immediate - run.lowest_offset);
        if constexpr (kConsecutive) {
            Transfer<kBytes>::load_consecutive(starts, &wave.vector[load.destination], exec);
        } else {
            Transfer<kBytes>::template load_same<Lds::kMayTear>(starts, &wave.vector[load.destination], exec);
        }
    }
    return true;
}

/// Runs several steps that load from one address register, which it examines only once.
template <u32 kBytes>
void load_lds_run(Wave& wave, const Step* step) {
    const LdsRun run = LdsRun::of(*step);
    const u32* address = wave.vector[step->source[0]].lane;
    const u32 stride = address[1] - address[0];
    if (stride == 0 ? try_lds_run<kBytes, false>(wave, step, run)
                    : stride == kBytes && try_lds_run<kBytes, true>(wave, step, run)) {
        SOFTGPU_CONTINUE(wave, step + run.count);
    }
    [[clang::musttail]] return run_transfer<try_lds<kBytes, false>>(wave, step);
}

template <u32 kBytes, bool kStore>
void run_flat(Wave& wave, const Step* step) {
    VectorRegister& high = wave.vector[step->source[0] + 1];
    const u32 first = std::countr_zero(wave.exec(step)) % kLanes;
    const u64 aperture = u64{high.lane[first]} << 32;
    const Handler handler = !uniform(high, first, wave.exec(step)) ? run_access
                            : aperture == kSharedAperture          ? kLdsTransfer<kBytes, kStore>
                            : aperture == kPrivateAperture         ? run_transfer<try_scratch<kBytes, kStore>>
                                                                   : kGlobalTransfer<kBytes, kStore>;
    [[clang::musttail]] return handler(wave, step);
}

template <u32 kBytes, bool kStore>
void add_spaces(OperationTable& table, const char* suffix) {
    table.add("global #", suffix, kGlobalTransfer<kBytes, kStore>);
    table.add("lds #", suffix, kLdsTransfer<kBytes, kStore>);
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
    table.add("lds load 4 run", "", load_lds_run<4>);
    table.add("lds load 8 run", "", load_lds_run<8>);
    table.add("lds load 16 run", "", load_lds_run<16>);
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
