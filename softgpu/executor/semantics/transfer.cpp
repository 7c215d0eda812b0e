// Fast paths for loads and stores whose lanes all fall in one allocation. A step starts at run_regular, for lanes with
// the same or consecutive addresses, and falls back to a scattered transfer and then to run_access.
#include "softgpu/executor/semantics/transfer.h"

#include <span>

#include "softgpu/executor/semantics/memory.h"

namespace zluda::softgpu::SOFTGPU_VARIANT {
namespace {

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
