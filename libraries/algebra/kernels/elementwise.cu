// A thread for each element.
#include "libraries/algebra/kernels/access.cuh"

namespace zluda::libraries::algebra {
namespace {

using Operation = Elementwise::Operation;

__device__ Place place_of_thread(const Size& size) {
    Place place = place_of_block(size, {kBlockThreads, 1});
    place.row += threadIdx.x;
    return place;
}

/// The first of the five numbers says which of the others count: the rest are 1, or -1 below the diagonal.
template <typename T>
__device__ void rotate_modified(const Elementwise& problem, T& x, T& y) {
    const Matrix on_device = {
        .data = const_cast<void*>(problem.alpha.on_device), .type = problem.alpha.type, .row_step = 1};
    const auto number = [&](int i) { return on_device.data ? load<T>(on_device, 0, i, 0) : T(problem.rotation[i]); };
    const T flag = number(0);
    if (flag == -2) return;
    const T new_x = (flag == 0 ? 1 : number(1)) * x + (flag > 0 ? 1 : number(3)) * y;
    y = (flag > 0 ? -1 : number(2)) * x + (flag == 0 ? 1 : number(4)) * y;
    x = new_x;
}

template <typename T>
__device__ void compute(const Elementwise& problem) {
    const Place place = place_of_thread(problem.size);
    if (place.row >= problem.size.rows) return;
    const auto read = [&](const Matrix& matrix) { return load<T>(matrix, place.batch, place.row, place.column); };
    const auto write = [&](const Matrix& matrix, T value) {
        store(matrix, place.batch, place.row, place.column, value);
    };

    const Operation operation = problem.operation;
    const T alpha = value_of<T>(problem.alpha);
    const T beta = value_of<T>(problem.beta);
    const bool is_sum = operation == Operation::sum;
    T x = is_sum && alpha == T(0) ? T(0) : read(problem.x);
    T y = (is_sum && beta == T(0)) || operation == Operation::scale ? T(0) : read(problem.y);
    if (operation == Operation::rotate) {
        write(problem.x, alpha * x + beta * y);
        write(problem.y, alpha * y - conjugate(beta) * x);
    } else if (operation == Operation::modified_rotate) {
        if constexpr (!kIsComplex<T>) rotate_modified(problem, x, y);
        write(problem.x, x);
        write(problem.y, y);
    } else {
        // A factor of one is left out, since a complex one would turn an infinity into NaN.
        const T first = operation == Operation::product ? x * y : alpha == T(1) ? x : alpha * x;
        write(problem.out, beta == T(0) ? first : first + (beta == T(1) ? y : beta * y));
    }
}

template <typename Bits>
__device__ void move(const Elementwise& problem) {
    const auto [row, column, batch] = place_of_thread(problem.size);
    if (row >= problem.size.rows) return;
    Bits& x = View<Bits>(problem.x, batch).at(row, column);
    Bits& y = View<Bits>(problem.y, batch).at(row, column);
    const Bits moved = x;
    if (problem.operation == Operation::swap) x = y;
    y = moved;
}

}  // namespace

ZLUDA_KERNELS(elementwise, Elementwise, compute)

ZLUDA_KERNEL(move_b8, Elementwise, move<uint8_t>)
ZLUDA_KERNEL(move_b16, Elementwise, move<uint16_t>)
ZLUDA_KERNEL(move_b32, Elementwise, move<uint32_t>)
ZLUDA_KERNEL(move_b64, Elementwise, move<uint64_t>)
ZLUDA_KERNEL(move_b128, Elementwise, move<uint4>)

}  // namespace zluda::libraries::algebra
