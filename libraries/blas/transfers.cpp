// Copies between the host and the device.
#include "libraries/blas/common.h"
#include "libraries/blas/routines.h"
#include "libraries/frame/context.h"

namespace zluda::libraries::blas {
namespace {

enum class Direction { to_device, to_host };

void transfer(Direction direction, int64_t rows, int64_t columns, int64_t bytes, const void* from, int64_t from_ld,
              void* to, int64_t to_ld, CUstream stream) {
    require(rows >= 0 && columns >= 0 && bytes > 0, "a size is out of range");
    require(from_ld >= std::max<int64_t>(rows, 1) && to_ld >= std::max<int64_t>(rows, 1),
            "a leading dimension or an increment is too small");
    if (rows == 0 || columns == 0) return;
    const bool to_device = direction == Direction::to_device;
    const CUDA_MEMCPY2D copy = {.srcMemoryType = to_device ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
                                .srcHost = from,
                                .srcDevice = reinterpret_cast<CUdeviceptr>(from),
                                .srcPitch = static_cast<size_t>(from_ld * bytes),
                                .dstMemoryType = to_device ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST,
                                .dstHost = to,
                                .dstDevice = reinterpret_cast<CUdeviceptr>(to),
                                .dstPitch = static_cast<size_t>(to_ld * bytes),
                                .WidthInBytes = static_cast<size_t>(rows * bytes),
                                .Height = static_cast<size_t>(columns)};
    ensure_context();
    if (cuMemcpy2DAsync(&copy, stream) != CUDA_SUCCESS) fail(CUBLAS_STATUS_MAPPING_ERROR, "the copy failed");
}

}  // namespace

void set_matrix(int64_t rows, int64_t columns, int64_t bytes, const void* from, int64_t from_ld, void* to,
                int64_t to_ld, cudaStream_t stream) {
    transfer(Direction::to_device, rows, columns, bytes, from, from_ld, to, to_ld, stream);
}

void set_matrix(int64_t rows, int64_t columns, int64_t bytes, const void* from, int64_t from_ld, void* to,
                int64_t to_ld) {
    set_matrix(rows, columns, bytes, from, from_ld, to, to_ld, nullptr);
    check(cuStreamSynchronize(nullptr));
}

void set_vector(int64_t n, int64_t bytes, const void* from, int64_t from_step, void* to, int64_t to_step,
                cudaStream_t stream) {
    transfer(Direction::to_device, 1, n, bytes, from, from_step, to, to_step, stream);
}

void set_vector(int64_t n, int64_t bytes, const void* from, int64_t from_step, void* to, int64_t to_step) {
    set_matrix(1, n, bytes, from, from_step, to, to_step);
}

void get_matrix(int64_t rows, int64_t columns, int64_t bytes, const void* from, int64_t from_ld, void* to,
                int64_t to_ld, cudaStream_t stream) {
    transfer(Direction::to_host, rows, columns, bytes, from, from_ld, to, to_ld, stream);
}

void get_matrix(int64_t rows, int64_t columns, int64_t bytes, const void* from, int64_t from_ld, void* to,
                int64_t to_ld) {
    get_matrix(rows, columns, bytes, from, from_ld, to, to_ld, nullptr);
    check(cuStreamSynchronize(nullptr));
}

void get_vector(int64_t n, int64_t bytes, const void* from, int64_t from_step, void* to, int64_t to_step,
                cudaStream_t stream) {
    transfer(Direction::to_host, 1, n, bytes, from, from_step, to, to_step, stream);
}

void get_vector(int64_t n, int64_t bytes, const void* from, int64_t from_step, void* to, int64_t to_step) {
    get_matrix(1, n, bytes, from, from_step, to, to_step);
}

}  // namespace zluda::libraries::blas
