// Brings the factors of a product into shared memory, a panel at a time.
#pragma once

#include "libraries/algebra/kernels/access.cuh"

namespace zluda::libraries::algebra {

/// Reads kLines rows of a, or of b transposed, kDepth columns at a time. What lies outside the matrix reads as zero.
template <typename T, int kLines, int kDepth>
class PanelReader {
public:
    __device__ PanelReader(const Matrix& matrix, int64_t batch, int64_t first_line, int64_t lines)
        : view_(matrix.from(first_line, 0), batch), lines_(min(lines - first_line, int64_t{kLines})) {
        // Neighbouring threads read neighbouring elements, whichever way the matrix lies in memory.
        const bool across_lines = matrix.is_column_major();
        line_ = across_lines ? threadIdx.x % kLines : threadIdx.x / kDepth;
        k_ = across_lines ? threadIdx.x / kLines : threadIdx.x % kDepth;
        line_step_ = across_lines ? 0 : kBlockThreads / kDepth;
        k_step_ = across_lines ? kBlockThreads / kLines : 0;
    }

    /// Calls put(line, k, value) for this thread's share of the panel that starts at `first_k`.
    template <typename Put>
    __device__ void read(int64_t first_k, int64_t depth, Put put) const {
        constexpr int kShare = kLines * kDepth / kBlockThreads;
        const T* source = &view_.at(line_, first_k + k_);
        const int64_t step = line_step_ * view_.row_step + k_step_ * view_.column_step;
        const int ks = min(depth - first_k, int64_t{kDepth});
        T values[kShare];
        if (lines_ == kLines && ks == kDepth) {
#pragma unroll
            for (int i = 0; i < kShare; ++i, source += step) values[i] = *source;
        } else {
#pragma unroll
            for (int i = 0; i < kShare; ++i, source += step) {
                const bool is_inside = line_ + i * line_step_ < lines_ && k_ + i * k_step_ < ks;
                const T value = *(is_inside ? source : view_.origin);
                values[i] = is_inside ? value : T{};
            }
        }
#pragma unroll
        for (int i = 0; i < kShare; ++i) {
            put(line_ + i * line_step_, k_ + i * k_step_, conjugate(values[i], view_.is_conjugated));
        }
    }

    /// Whether that panel can be read 16 bytes at a time, along its lines.
    __device__ bool is_packed(int64_t first_k, int64_t depth) const {
        const uint64_t addresses = reinterpret_cast<uint64_t>(view_.origin) | view_.row_step * sizeof(T);
        return view_.column_step == 1 && addresses % sizeof(uint4) == 0 && first_k + kDepth <= depth;
    }

    /// Calls put(line, k, uint4). Lines past the end repeat the last one; their sums are never written.
    template <typename Put>
    __device__ void read_packed(int64_t first_k, Put put) const {
        constexpr int kPerPack = sizeof(uint4) / sizeof(T);
        constexpr int kPacksPerLine = kDepth / kPerPack;
        const int k = threadIdx.x % kPacksPerLine * kPerPack;
#pragma unroll
        for (int first = 0; first < kLines; first += kBlockThreads / kPacksPerLine) {
            const int line = first + threadIdx.x / kPacksPerLine;
            const T* source = view_.origin + min(line, lines_ - 1) * view_.row_step + first_k + k;
            put(line, k, *reinterpret_cast<const uint4*>(source));
        }
    }

private:
    View<T> view_;
    int lines_;
    int line_;
    int k_;
    int line_step_;
    int k_step_;
};

}  // namespace zluda::libraries::algebra
