// Matrix products: tiled on the vector unit, tiled on the matrix unit, and for thin results.
#include <mma.h>

#include "libraries/algebra/kernels/epilogue.cuh"
#include "libraries/algebra/kernels/panel.cuh"

namespace zluda::libraries::algebra {
namespace {

template <typename T>
struct alignas(16) Four {
    T values[4];
};

/// A warp has 16 columns of the tile. A thread keeps 4 of them in registers, with one or two groups of 4 rows.
template <typename T>
__device__ void multiply_tiles(const Product& problem) {
    constexpr Tile kTile = plain_tile(sizeof(T));
    constexpr int kDepth = 16;
    constexpr int kGroupDistance = 32;
    constexpr int kGroups = kTile.rows / kGroupDistance;
    constexpr int kPadding = 4;  // Spreads the stores of one line over the banks.
    __shared__ alignas(16) union {
        struct {
            T a[kDepth][kTile.rows + kPadding];
            T b[kDepth][kTile.columns + kPadding];
        } panels;
        T sums[kTile.columns][kTile.rows];
    } shared;

    const Place place = place_of_block(problem.size, kTile);
    const Epilogue<T> epilogue(problem, place);
    const int row = threadIdx.x % 8 * 4;
    const int column = threadIdx.x / 8 * 4;
    T sums[4][kGroups][4] = {};
    if (const int64_t depth = epilogue.depth(kTile)) {
        const PanelReader<T, kTile.rows, kDepth> a(problem.a, place.batch, place.row, problem.size.rows);
        const PanelReader<T, kTile.columns, kDepth> b(problem.b.transposed(), place.batch, place.column,
                                                      problem.size.columns);
        for (int64_t first_k = 0; first_k < depth; first_k += kDepth) {
            a.read(first_k, depth, [&](int line, int k, T value) { shared.panels.a[k][line] = value; });
            b.read(first_k, depth, [&](int line, int k, T value) { shared.panels.b[k][line] = value; });
            __syncthreads();
            if (place.column + column < problem.size.columns) {
#pragma unroll 4
                for (int k = 0; k < kDepth; ++k) {
                    const auto right = reinterpret_cast<const Four<T>&>(shared.panels.b[k][column]);
                    for (int g = 0; g < kGroups; ++g) {
                        const auto left =
                            reinterpret_cast<const Four<T>&>(shared.panels.a[k][g * kGroupDistance + row]);
                        for (int j = 0; j < 4; ++j) {
                            for (int i = 0; i < 4; ++i) {
                                sums[j][g][i] = multiply_add(left.values[i], right.values[j], sums[j][g][i]);
                            }
                        }
                    }
                }
            }
            __syncthreads();
        }
    }
    for (int j = 0; j < 4; ++j) {
        for (int g = 0; g < kGroups; ++g) {
            for (int i = 0; i < 4; ++i) shared.sums[column + j][g * kGroupDistance + row + i] = sums[j][g][i];
        }
    }
    __syncthreads();
    epilogue.write(shared.sums);
}

/// The one shape of wmma that is a single instruction on AMD's matrix unit.
constexpr int kFragment = 16;

/// Each fragment is contiguous, with k running fastest: the layout that is loaded without shuffling.
template <typename In, int kDepth>
using FragmentPanel = In[kDepth / kFragment][kMatrixUnitTile.rows][kFragment];

template <typename In, int kLines, int kDepth>
__device__ void fill(FragmentPanel<In, kDepth>& panel, const PanelReader<In, kLines, kDepth>& reader, int64_t first_k,
                     int64_t depth) {
    const auto put = [&]<typename Value>(unsigned line, unsigned k, Value value) {
        reinterpret_cast<Value&>(panel[k / kFragment][line][k % kFragment]) = value;
    };
    if (reader.is_packed(first_k, depth)) {
        reader.read_packed(first_k, put);
    } else {
        reader.read(first_k, depth, put);
    }
}

/// A warp has 16 rows of the tile, and skips the fragments that lie past the last column.
template <typename In, typename Sum, typename T>
__device__ void multiply_fragments(const Product& problem) {
    using namespace nvcuda;
    constexpr Tile kTile = kMatrixUnitTile;
    constexpr int kDepth = 32;
    constexpr int kAcross = kTile.columns / kFragment;
    __shared__ alignas(32) union {
        struct {
            FragmentPanel<In, kDepth> a;
            FragmentPanel<In, kDepth> b;
        } panels;
        Sum sums[kTile.columns][kTile.rows];
    } shared;

    const Place place = place_of_block(problem.size, kTile);
    const Epilogue<T> epilogue(problem, place);
    const int row = threadIdx.x / kWarpThreads * kFragment;
    const int columns = min(problem.size.columns - place.column, int64_t{kTile.columns});
    wmma::fragment<wmma::accumulator, kFragment, kFragment, kFragment, Sum> sums[kAcross];
    for (auto& each : sums) wmma::fill_fragment(each, 0);
    if (const int64_t depth = epilogue.depth(kTile)) {
        const PanelReader<In, kTile.rows, kDepth> a(problem.a, place.batch, place.row, problem.size.rows);
        const PanelReader<In, kTile.columns, kDepth> b(problem.b.transposed(), place.batch, place.column,
                                                       problem.size.columns);
        for (int64_t first_k = 0; first_k < depth; first_k += kDepth) {
            fill(shared.panels.a, a, first_k, depth);
            fill(shared.panels.b, b, first_k, depth);
            __syncthreads();
#pragma unroll
            for (int step = 0; step < kDepth / kFragment; ++step) {
                wmma::fragment<wmma::matrix_a, kFragment, kFragment, kFragment, In, wmma::row_major> left;
                wmma::load_matrix_sync(left, shared.panels.a[step][row], kFragment);
#pragma unroll
                for (int j = 0; j < kAcross; ++j) {
                    if (j * kFragment >= columns) break;
                    wmma::fragment<wmma::matrix_b, kFragment, kFragment, kFragment, In, wmma::col_major> right;
                    wmma::load_matrix_sync(right, shared.panels.b[step][j * kFragment], kFragment);
                    wmma::mma_sync(sums[j], left, right, sums[j]);
                }
            }
            __syncthreads();
        }
    }
#pragma unroll
    for (int j = 0; j < kAcross; ++j) {
        wmma::store_matrix_sync(&shared.sums[j * kFragment][row], sums[j], kTile.rows, wmma::mem_col_major);
    }
    __syncthreads();
    epilogue.write(shared.sums);
}

/// An element of a symmetric or Hermitian a, of which one triangle is stored.
template <typename T>
__device__ T mirrored(const Product& problem, const View<T>& a, int64_t row, int64_t column) {
    const bool is_stored = problem.a_stored == Part::lower ? row >= column : row <= column;
    const T value = is_stored ? a(row, column) : conjugate(a(column, row), problem.a_is_hermitian);
    return problem.a_is_hermitian && row == column ? T(real_part(value)) : value;
}

/// Several threads share the sum of each row, and nothing is staged, since no element of a is used twice.
template <typename In, typename T = In>
__device__ void multiply_thin(const Product& problem) {
    const Tile tile = thin_tile(problem.a);
    const int slices = kBlockThreads / tile.rows;
    const int slice_distance = problem.a.is_column_major() ? tile.rows : 1;
    const int slice = threadIdx.x / slice_distance % slices;
    const Place place = place_of_block(problem.size, tile);
    const int64_t row = place.row + (slice_distance == 1 ? threadIdx.x / slices : threadIdx.x % tile.rows);

    const Epilogue<T> epilogue(problem, place);
    const int64_t depth = epilogue.depth(tile);
    T sum = 0;
    if (depth > 0 && row < problem.size.rows) {
        const View<In> a(problem.a, place.batch);
        const View<In> b(problem.b, place.batch);
        if (problem.a_stored == Part::whole) {
#pragma unroll 4
            for (int64_t k = slice; k < depth; k += slices)
                sum = multiply_add(T(a(row, k)), T(b(k, place.column)), sum);
        } else if constexpr (std::is_same_v<In, T>) {
#pragma unroll 1
            for (int64_t k = slice; k < depth; k += slices) {
                sum = multiply_add(mirrored(problem, a, row, k), b(k, place.column), sum);
            }
        }
    }
    sum = merge_in_block(sum, [](T left, T right) { return left + right; }, slices, slice_distance);
    if (slice == 0 && row < problem.size.rows) epilogue.write(row, place.column, sum);
}

}  // namespace

ZLUDA_KERNELS(gemm, Product, multiply_tiles)

ZLUDA_KERNEL(gemm_wmma_f16_f32, Product, multiply_fragments<f16, f32, f32>)
ZLUDA_KERNEL(gemm_wmma_bf16_f32, Product, multiply_fragments<bf16, f32, f32>)
ZLUDA_KERNEL(gemm_wmma_s8_s32, Product, multiply_fragments<s8, s32, s32>)
ZLUDA_KERNEL(gemm_wmma_s8_f32, Product, multiply_fragments<s8, s32, f32>)

ZLUDA_KERNELS(gemv, Product, multiply_thin)
ZLUDA_KERNEL(gemv_f16, Product, multiply_thin<f16, f32>)
ZLUDA_KERNEL(gemv_bf16, Product, multiply_thin<bf16, f32>)

}  // namespace zluda::libraries::algebra
