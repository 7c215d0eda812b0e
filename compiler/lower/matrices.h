// What mma and wmma share: products of matrices whose elements are spread over the lanes of a warp.
#pragma once

#include <functional>

#include "compiler/lower/lowering.h"

namespace zluda::compiler {

/// D is m by n, A is m by k, B is k by n.
struct MatrixShape {
    unsigned m = 0, n = 0, k = 0;
};

MatrixShape matrix_shape(Lowering& in);

/// A, by rows, or B, by columns. Each such line is a series of words: registers with consecutive elements along k.
struct Factor {
    ptx::Type element;
    unsigned words = 0;
    /// Gets a word from the lane that holds it.
    std::function<Value(Value line, unsigned word)> fetch;
};

/// f64 has 64-bit registers; the others are packed into 32 bits.
ptx::Type register_type(ptx::Type element);
unsigned elements_per_word(ptx::Type element);

/// A place in C and D.
struct Cell {
    Value row;
    Value column;
};

/// Accumulators as the type that sums are kept in (i32, f32 or f64), and back to the registers of the first operand.
std::vector<Value> read_accumulators(Lowering& in, unsigned operand, ptx::Type type);
void write_accumulators(Lowering& in, const std::vector<Value>& sums, ptx::Type type);

/// sum + the products of the elements in one word of A and one of B.
Value accumulate(Lowering& in, Value sum, Value a, ptx::Type a_element, Value b, ptx::Type b_element);

/// c + the sum of products that `add_products` adds to its argument. Integers saturate, if at all, only at the end.
Value add_to(Lowering& in, Value c, const std::function<Value(Value)>& add_products);

/// Each of this lane's cells of A x B + C, on any GPU: by shuffles and scalar products.
std::vector<Value> multiply_by_lanes(Lowering& in, const Factor& a, const Factor& b, const std::vector<Cell>& cells,
                                     std::vector<Value> c);

}  // namespace zluda::compiler
