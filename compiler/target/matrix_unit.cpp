#include "compiler/target/matrix_unit.h"

#include <llvm/IR/IntrinsicsAMDGPU.h>

namespace zluda::compiler {

using namespace ir;
namespace id = llvm::Intrinsic;

Value MatrixUnit::matrix_row() const {
    // RDNA4 leaves its row v + 8h, not 2v + h, in sum v of half h.
    return matrix_rows_follow_lanes() ? lane() % 16 : (lane() % 8 * 2) | (lane() / 8 % 2);
}

Value MatrixUnit::multiply_matrices(MatrixElement element, std::vector<Value> a, bool a_signed, std::vector<Value> b,
                                    bool b_signed, Value sums) const {
    if (target_.family == Family::rdna4) {
        // Each half of the wave gives one half of the words.
        for (std::vector<Value>* words : {&a, &b}) {
            const size_t half = words->size() / 2;
            for (size_t i = 0; i < half; ++i) (*words)[i] = select(lane() < 16, (*words)[i], (*words)[half + i]);
            words->resize(half);
        }
    }
    const Value rows = make_vector(a);
    const Value columns = make_vector(b);
    if (element == MatrixElement::f16 || element == MatrixElement::bf16) {
        const bool is_half = element == MatrixElement::f16;
        const Type type = (is_half ? f16 : i16).times(2 * a.size());
        return ir_.intrinsic(is_half ? id::amdgcn_wmma_f32_16x16x16_f16 : id::amdgcn_wmma_f32_16x16x16_bf16,
                             sums.type(), {rows.as(type), columns.as(type), sums});
    }
    return ir_.intrinsic(
        element == MatrixElement::int8 ? id::amdgcn_wmma_i32_16x16x16_iu8 : id::amdgcn_wmma_i32_16x16x16_iu4,
        sums.type(), {ir_.boolean(a_signed), rows, ir_.boolean(b_signed), columns, sums, ir_.boolean(false)});
}

}  // namespace zluda::compiler
