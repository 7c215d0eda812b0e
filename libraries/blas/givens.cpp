#include "libraries/blas/givens.h"

#include "libraries/algebra/types.h"
#include "libraries/blas/handle.h"
#include "libraries/frame/error.h"
#include "libraries/frame/kernels.h"

extern "C" const char zluda_ptx_givens[];

namespace zluda::libraries::blas {
namespace {

template <typename T, typename R>
void rotg(cublasHandle_t handle, T* a, T* b, R* c, T* s) {
    const Handle& self = Handle::of(handle);
    require(a && b && c && s, "a pointer is null");
    const auto parts = [](T* number) { return reinterpret_cast<R*>(number); };
    const Givens<R> problem = {parts(a), parts(b), c, parts(s), !std::is_same_v<T, R>};
    if (!self.has_scalars_on_device()) return problem.compute();
    launch(zluda_ptx_givens, "rotg_" + algebra::name_of(type_of(c)), {.stream = self.stream}, problem);
}

template <typename R>
void rotmg(cublasHandle_t handle, const ModifiedGivens<R>& problem) {
    const Handle& self = Handle::of(handle);
    require(problem.d1 && problem.d2 && problem.x && problem.y && problem.rotation, "a pointer is null");
    if (!self.has_scalars_on_device()) return problem.compute();
    launch(zluda_ptx_givens, "rotmg_" + algebra::name_of(type_of(problem.x)), {.stream = self.stream}, problem);
}

}  // namespace

void api::cublasSrotg_v2(cublasHandle_t handle, float* a, float* b, float* c, float* s) { rotg(handle, a, b, c, s); }

void api::cublasDrotg_v2(cublasHandle_t handle, double* a, double* b, double* c, double* s) {
    rotg(handle, a, b, c, s);
}

void api::cublasCrotg_v2(cublasHandle_t handle, cuComplex* a, cuComplex* b, float* c, cuComplex* s) {
    rotg(handle, a, b, c, s);
}

void api::cublasZrotg_v2(cublasHandle_t handle, cuDoubleComplex* a, cuDoubleComplex* b, double* c, cuDoubleComplex* s) {
    rotg(handle, a, b, c, s);
}

void api::cublasSrotmg_v2(cublasHandle_t handle, float* d1, float* d2, float* x, const float* y, float* rotation) {
    rotmg<float>(handle, {d1, d2, x, y, rotation});
}

void api::cublasDrotmg_v2(cublasHandle_t handle, double* d1, double* d2, double* x, const double* y, double* rotation) {
    rotmg<double>(handle, {d1, d2, x, y, rotation});
}

}  // namespace zluda::libraries::blas
