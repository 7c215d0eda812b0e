// Handles and versions.
#include "libraries/blas/common.h"
#include "libraries/blaslt/api.h"

/// A handle holds nothing, which also lets a cublasHandle_t stand in for one, as NVIDIA allows.
struct cublasLtContext {};

namespace zluda::libraries::blaslt {

void api::cublasLtCreate(cublasLtHandle_t* handle) {
    cublasLtHandle_t& result = pointee(handle);
    result = new cublasLtContext;
}

void api::cublasLtDestroy(cublasLtHandle_t handle) { delete handle; }

size_t api::cublasLtGetVersion() { return blas::version(); }

size_t api::cublasLtGetCudartVersion() { return blas::runtime_version(); }

void api::cublasLtGetProperty(libraryPropertyType part, int* value) { pointee(value) = blas::version_part(part); }

const char* api::cublasLtGetStatusName(cublasStatus_t status) { return blas::describe(status).name; }

const char* api::cublasLtGetStatusString(cublasStatus_t status) { return blas::describe(status).meaning; }

}  // namespace zluda::libraries::blaslt
