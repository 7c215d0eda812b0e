// The matrix instructions of each GPU family.
#pragma once

#include "compiler/target/hardware.h"

namespace zluda::compiler {

/// What a matrix unit multiplies, packed into words.
enum class MatrixElement : uint8_t { f16, bf16, int8, int4 };

class MatrixUnit {
public:
    MatrixUnit(ir::Builder& builder, const Target& target) : ir_(builder), target_(target) {}

    bool has_matrix_unit() const { return target_.family == Family::rdna3 || target_.family == Family::rdna4; }
    /// The row of A that this lane gives to multiply_matrices(), and whether that is always lane % 16.
    ir::Value matrix_row() const;
    bool matrix_rows_follow_lanes() const { return target_.family == Family::rdna3; }
    /// sums + A x B, 16 by 16 by 16. Lane l gives matrix_row() of A and column l % 16 of B as words, and holds in
    /// element v of the eight sums row 2v + l / 16, column l % 16.
    ir::Value multiply_matrices(MatrixElement element, std::vector<ir::Value> a, bool a_signed,
                                std::vector<ir::Value> b, bool b_signed, ir::Value sums) const;

private:
    ir::Value lane() const { return Hardware(ir_, target_).lane(); }

    ir::Builder& ir_;
    const Target& target_;
};

}  // namespace zluda::compiler
