// Vectors reduced to a number. The order of the additions depends only on the length, so results repeat exactly.
//
// A kind of reduction is the state of a part of the vector, which starts as all zeros: how one element makes it
// (`of`), how two combine (`merge`), and what result it stands for (`finish`).
#include <limits>

#include "libraries/algebra/kernels/access.cuh"

namespace zluda::libraries::algebra {
namespace {

template <typename T>
struct Sum {
    T sum;

    __device__ Sum merge(const Sum& other) const { return {sum + other.sum}; }
    __device__ void finish(const Matrix& result) const { store(result, 0, 0, 0, sum); }
};

template <typename T>
struct Dot {
    using State = Sum<T>;
    __device__ static State of(const Reduction& problem, int64_t i) {
        return {load<T>(problem.x, 0, i, 0) * load<T>(problem.y, 0, i, 0)};
    }
};

template <typename T>
struct AbsoluteSum {
    using State = Sum<Real<T>>;
    __device__ static State of(const Reduction& problem, int64_t i) { return {magnitude(load<T>(problem.x, 0, i, 0))}; }
};

/// Blue's method: the squares of very large and very small numbers are summed apart, scaled to stay in range.
template <typename R>
struct Squares {
    static constexpr bool kIsSingle = std::is_same_v<R, f32>;
    static constexpr R kLarge = kIsSingle ? 0x1p44 : 0x1p480;
    static constexpr R kSmall = kIsSingle ? 0x1p-50 : 0x1p-480;
    static constexpr R kScale = kIsSingle ? 0x1p88 : 0x1p600;

    R small;
    R medium;
    R large;

    __device__ static Squares of(R value) {
        const R size = fabs(value);
        const R scaled = size * (size > kLarge ? 1 / kScale : size < kSmall ? kScale : 1);
        const R square = scaled * scaled;
        return {size < kSmall ? square : 0, size < kSmall || size > kLarge ? 0 : square, size > kLarge ? square : 0};
    }

    __device__ Squares merge(const Squares& other) const {
        return {small + other.small, medium + other.medium, large + other.large};
    }

    __device__ void finish(const Matrix& result) const {
        constexpr R kInverse = 1 / kScale;
        R norm = sqrt(small) * kInverse;
        if (medium != 0) norm = sqrt(medium + small * kInverse * kInverse);
        if (large != 0) norm = sqrt(large + medium * kInverse * kInverse) * kScale;
        store(result, 0, 0, 0, norm);
    }
};

template <typename T>
struct Norm {
    using State = Squares<Real<T>>;
    __device__ static State of(const Reduction& problem, int64_t i) {
        const T value = load<T>(problem.x, 0, i, 0);
        const State first = State::of(real_part(value));
        return kIsComplex<T> ? first.merge(State::of(imaginary_part(value))) : first;
    }
};

template <typename R>
struct Winner {
    R score;
    int64_t position;  ///< From 1; 0 for none.

    __device__ Winner merge(const Winner& other) const {
        const bool is_better = other.score > score || (other.score == score && other.position < position);
        return position == 0 || (other.position != 0 && is_better) ? other : *this;
    }

    __device__ void finish(const Matrix& result) const {
        if (result.type == CUDA_R_64I) return store(result, 0, 0, 0, position);
        store(result, 0, 0, 0, int(position));
    }
};

template <typename T>
struct Extreme {
    using State = Winner<Real<T>>;
    __device__ static State of(const Reduction& problem, int64_t i) {
        const Real<T> size = magnitude(load<T>(problem.x, 0, i, 0));
        if (isnan(size)) return {-std::numeric_limits<Real<T>>::infinity(), i + 1};
        return {problem.operation == Reduction::Operation::largest ? size : -size, i + 1};
    }
};

template <typename Kind>
__device__ void reduce(const Reduction& problem) {
    using State = Kind::State;
    static_assert(sizeof(State) <= Reduction::kPartialBytes);
    auto* partials = static_cast<State*>(problem.partials);
    State state = {};
#pragma unroll 1
    for (int64_t i = blockIdx.x * kBlockThreads + threadIdx.x; i < problem.count; i += gridDim.x * kBlockThreads) {
        state = state.merge(problem.is_second_pass ? partials[i] : Kind::of(problem, i));
    }
    state = merge_in_block(state, [](State left, State right) { return left.merge(right); });
    if (threadIdx.x != 0) return;
    if (gridDim.x == 1) return state.finish(problem.result);
    partials[blockIdx.x] = state;
}

template <typename T>
__device__ void dot(const Reduction& problem) {
    reduce<Dot<T>>(problem);
}
template <typename T>
__device__ void asum(const Reduction& problem) {
    reduce<AbsoluteSum<T>>(problem);
}
template <typename T>
__device__ void nrm2(const Reduction& problem) {
    reduce<Norm<T>>(problem);
}
template <typename T>
__device__ void extreme(const Reduction& problem) {
    reduce<Extreme<T>>(problem);
}

}  // namespace

ZLUDA_KERNELS(dot, Reduction, dot)
ZLUDA_KERNELS(asum, Reduction, asum)
ZLUDA_KERNELS(nrm2, Reduction, nrm2)
ZLUDA_KERNELS(extreme, Reduction, extreme)

}  // namespace zluda::libraries::algebra
