// Brings the factors of a product into shared memory, a panel at a time.
#pragma once

#include "libraries/algebra/kernels/access.cuh"

namespace zluda::libraries::algebra {

/// Which elements are neighbours in memory.
enum class Along { k, lines, neither };

/// Some rows of a, or columns of b, over a stretch of k. The padding spreads accesses over the banks.
template <typename T, int kLines, int kDepth, Along kAlong>
struct alignas(32) Panel {
    static constexpr int kPitch = (kAlong == Along::k ? kDepth : kLines) + kPackSize<T>;

    T values[kAlong == Along::k ? kLines : kDepth][kPitch];

    __device__ T& at(int line, int k) { return kAlong == Along::k ? values[line][k] : values[k][line]; }
};

template <typename Panel>
class PanelReader;

/// Reads rows of a, or of b transposed. Lines past the last get any values, since their sums are never written.
template <typename T, int kLines, int kDepth, Along kAlong>
class PanelReader<Panel<T, kLines, kDepth, kAlong>> {
public:
    __device__ PanelReader(Panel<T, kLines, kDepth, kAlong>& panel, const Matrix& matrix, int64_t batch,
                           int64_t first_line, int64_t lines)
        : panel_(panel),
          view_(matrix.from(first_line, 0), batch),
          lines_(min(lines - first_line, int64_t{kLines})),
          is_column_major_(matrix.is_column_major()) {}

    /// This thread's share of the panel that starts at `first_k`. From `depth` on, it holds zeros.
    __device__ void read(int64_t first_k, int64_t depth) const {
        const int ks = min(depth - first_k, int64_t{kDepth});
        if (ks < kDepth || packing() == Along::neither) return read_singly(first_k, ks);
        with_packing([&](auto read_packs) { read_packs(first_k); });
    }

    /// If whole panels can be read a pack at a time, calls `body` with a function of `first_k` that does so.
    template <typename Body>
    __device__ void with_packing(Body body) const {
        if (packing() == Along::k) return body([&](int64_t first_k) { read_packs<Along::k>(first_k); });
        if (packing() == Along::lines) body([&](int64_t first_k) { read_packs<Along::lines>(first_k); });
    }

private:
    static constexpr int kPack = kPackSize<T>;

    /// The way in which a whole panel can be read a pack at a time.
    __device__ Along packing() const {
        if (view_.column_step == 1 && is_aligned(view_.origin, view_.row_step, kPack)) return Along::k;
        const bool has_whole_packs = lines_ % kPack == 0 && is_aligned(view_.origin, view_.column_step, kPack);
        return view_.row_step == 1 && has_whole_packs ? Along::lines : Along::neither;
    }

    template <Along kPacking>
    __device__ void read_packs(int64_t first_k) const {
        constexpr bool kByLine = kPacking == Along::k;
        constexpr int kAcross = (kByLine ? kDepth : kLines) / kPack;
        constexpr int kShare = kLines * kDepth / kPack / kBlockThreads;
        const int inner = threadIdx.x % kAcross * kPack;
        const auto outer = [](int i) -> int { return threadIdx.x / kAcross + i * (kBlockThreads / kAcross); };
        Group<T, kPack> packs[kShare];
#pragma unroll
        for (int i = 0; i < kShare; ++i) {
            const int64_t index = kByLine ? unsigned(min(outer(i), lines_ - 1)) * view_.row_step + inner + first_k
                                          : min(inner, lines_ - kPack) + (outer(i) + first_k) * view_.column_step;
            packs[i] = Group<T, kPack>::at(view_.origin[index]);
            for (T& value : packs[i].values) value = conjugate(value, view_.is_conjugated);
        }
#pragma unroll
        for (int i = 0; i < kShare; ++i) {
            const auto place = [&](int j) -> T& {
                return kByLine ? panel_.at(outer(i), inner + j) : panel_.at(inner + j, outer(i));
            };
            if constexpr (kPacking == kAlong) {
                packs[i].put(place(0));
            } else {
                for (int j = 0; j < kPack; ++j) place(j) = packs[i].values[j];
            }
        }
    }

    /// Neighbouring threads read neighbouring elements, whichever way the matrix lies in memory.
    __device__ void read_singly(int64_t first_k, int ks) const {
        constexpr int kShare = kLines * kDepth / kBlockThreads;
        int line = is_column_major_ ? threadIdx.x % kLines : threadIdx.x / kDepth;
        int k = is_column_major_ ? threadIdx.x / kLines : threadIdx.x % kDepth;
        const int line_step = is_column_major_ ? 0 : kBlockThreads / kDepth;
        const int k_step = is_column_major_ ? kBlockThreads / kLines : 0;
        const T* source = &view_.at(line, first_k + k);
        const int64_t step = line_step * view_.row_step + k_step * view_.column_step;
#pragma unroll 4
        for (int i = 0; i < kShare; ++i, source += step, line += line_step, k += k_step) {
            const bool is_inside = line < lines_ && k < ks;
            const T value = *in_global(is_inside ? source : view_.origin);
            panel_.at(line, k) = is_inside ? conjugate(value, view_.is_conjugated) : T{};
        }
    }

    Panel<T, kLines, kDepth, kAlong>& panel_;
    View<T> view_;
    int lines_;
    bool is_column_major_;
};

}  // namespace zluda::libraries::algebra
