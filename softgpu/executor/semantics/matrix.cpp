// WMMA: D = A * B + C on 16x16 matrices, whatever EXEC is.
//
// Lane i holds row i of A and column i of B, and lanes 16 to 31 repeat them. Register r of C and D holds row 2r in its
// first 16 lanes and row 2r + 1 in the others.
#include "softgpu/executor/semantics/matrix.h"

#include "softgpu/executor/semantics/integers.h"
#include "softgpu/executor/semantics/lanes.h"

namespace zluda::softgpu::SOFTGPU_VARIANT {
namespace {

constexpr u32 kSize = 16;

// The formats of elements.

struct F32 {
    using Sum = f32;
    static constexpr u32 kBits = 32;
    static f32 read(u32 bits) { return from_bits<f32>(bits); }
    static u32 write(f32 value) { return to_bits(value); }
};

struct F16 {
    using Sum = f32;
    static constexpr u32 kBits = 16;
    static f32 read(u32 bits) { return widen(f16{u16(bits)}); }
    static u32 write(f32 value) { return to_f16(value).bits; }
};

struct Bf16 {
    using Sum = f32;
    static constexpr u32 kBits = 16;
    static f32 read(u32 bits) { return from_bf16(bits); }
    static u32 write(f32 value) { return to_bf16(value); }
};

template <u32 kWidth>
struct Integer {
    using Sum = i32;
    static constexpr u32 kBits = kWidth;
};

template <typename T>
using Matrix = T[kSize][kSize];

/// matrix[k][i] is element k of lane i.
template <typename Element>
void unpack(const Wave& wave, const Step* step, u32 number, Matrix<typename Element::Sum>& matrix) {
    constexpr u32 kPerDword = 32 / Element::kBits;
    const auto& options = step->details<MatrixOptions>();
    const u32 negate = options.negate[number];
    for (u32 k = 0; k < kSize; ++k) {
        const u32* dwords = wave.vector[step->source[number] + k / kPerDword].lane;
        if (options.check_copies && k % kPerDword == 0 && std::memcmp(dwords, dwords + kSize, kSize * 4) != 0) {
            fail(step, Fault::Kind::strict_violation, "lanes 16 to 31 do not repeat the matrix in lanes 0 to 15");
        }
#pragma clang loop vectorize_width(kSize) unroll(disable)
        for (u32 i = 0; i < kSize; ++i) {
            if constexpr (std::is_integral_v<typename Element::Sum>) {
                matrix[k][i] = negate ? element<i32, Element::kBits>(dwords[i], k % kPerDword)
                                      : i32(element<u32, Element::kBits>(dwords[i], k % kPerDword));
            } else {
                matrix[k][i] = Element::read((dwords[i] ^ negate) >> k % kPerDword * Element::kBits);
            }
        }
    }
}

/// Adds the products in the order of k. The manual does not say how the hardware rounds between them.
template <typename Sum>
[[gnu::noinline]] void accumulate(const Matrix<Sum>& a, const Matrix<Sum>& b, Matrix<Sum>& sums) {
    using Row = Sum __attribute__((ext_vector_type(kSize)));
    constexpr u32 kRowsAtOnce = 4;
    for (u32 first = 0; first < kSize; first += kRowsAtOnce) {
        Row rows[kRowsAtOnce];
        std::memcpy(rows, sums[first], sizeof rows);
#pragma nounroll
        for (u32 k = 0; k < kSize; ++k) {
            Row factors;
            std::memcpy(&factors, b[k], sizeof factors);
#pragma unroll
            for (u32 n = 0; n < kRowsAtOnce; ++n) {
                if constexpr (std::is_integral_v<Sum>) {
                    rows[n] += a[k][first + n] * factors;
                } else {
                    rows[n] = __builtin_elementwise_fma(Row(a[k][first + n]), factors, rows[n]);
                }
            }
        }
        std::memcpy(sums[first], rows, sizeof rows);
    }
}

/// C or D as they lie in eight registers.
using Dwords = u32[kSize * kSize];

void read_c(const Wave& wave, const Step* step, Dwords& c) {
    if (step->details<MatrixOptions>().constant_c) {
        std::fill_n(c, kSize * kSize, wave.scalar_source<u32>(step, 2));
    } else {
        std::memcpy(c, &wave.vector[step->source[2]], sizeof c);
    }
}

template <typename Input, typename Output>
void multiply_floats(Wave& wave, const Step* step) {
    const MatrixOptions options = step->details<MatrixOptions>();
    const u32 shift = Output::kBits == 16 && options.high_half ? 16 : 0;
    const u32 kept = Output::kBits == 16 ? 0xffff0000U >> shift : 0;
    Matrix<f32> a, b, sums;
    Dwords dwords;
    unpack<Input>(wave, step, 0, a);
    unpack<Input>(wave, step, 1, b);
    read_c(wave, step, dwords);
    auto* flat_sums = reinterpret_cast<f32*>(sums);
    for (u32 n = 0; n < kSize * kSize; ++n) {
        const f32 c = Output::read(dwords[n] >> shift);
        const f32 absolute = options.absolute_c ? std::abs(c) : c;
        flat_sums[n] = options.negate_c ? -absolute : absolute;
    }
    accumulate(a, b, sums);
    std::memcpy(dwords, &wave.vector[step->destination], sizeof dwords);
    for (u32 n = 0; n < kSize * kSize; ++n) dwords[n] = (dwords[n] & kept) | Output::write(flat_sums[n]) << shift;
    std::memcpy(&wave.vector[step->destination], dwords, sizeof dwords);
    SOFTGPU_CONTINUE(wave, step + 1);
}

template <typename Input>
void multiply_integers(Wave& wave, const Step* step) {
    const bool clamp = step->details<MatrixOptions>().clamp;
    Matrix<i32> a, b, sums = {};
    Dwords dwords;
    unpack<Input>(wave, step, 0, a);
    unpack<Input>(wave, step, 1, b);
    read_c(wave, step, dwords);
    accumulate(a, b, sums);
    const auto* flat_sums = reinterpret_cast<const i32*>(sums);
    for (u32 n = 0; n < kSize * kSize; ++n) {
        dwords[n] = clamp ? __builtin_elementwise_add_sat(i32(dwords[n]), flat_sums[n]) : dwords[n] + flat_sums[n];
    }
    std::memcpy(&wave.vector[step->destination], dwords, sizeof dwords);
    SOFTGPU_CONTINUE(wave, step + 1);
}

}  // namespace

void add_matrix_operations(OperationTable& table) {
    table.add("v_wmma_f32_16x16x16_f16", "", multiply_floats<F16, F32>);
    table.add("v_wmma_f32_16x16x16_bf16", "", multiply_floats<Bf16, F32>);
    table.add("v_wmma_f16_16x16x16_f16", "", multiply_floats<F16, F16>);
    table.add("v_wmma_bf16_16x16x16_bf16", "", multiply_floats<Bf16, Bf16>);
    table.add("v_wmma_i32_16x16x16_iu8", "", multiply_integers<Integer<8>>);
    table.add("v_wmma_i32_16x16x16_iu4", "", multiply_integers<Integer<4>>);
}

}  // namespace zluda::softgpu::SOFTGPU_VARIANT
