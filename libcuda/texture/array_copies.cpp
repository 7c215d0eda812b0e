// Copies to and from the first row of an array.
#include "libcuda/memory/allocation.h"
#include "libcuda/memory/copy.h"
#include "libcuda/stream/stream.h"

namespace zluda::driver {
namespace {

Copy into_array(CUarray array, size_t offset, CUmemorytype type, CUdeviceptr source, size_t size) {
    Copy copy = linear_copy(CU_MEMORYTYPE_ARRAY, 0, type, source, size);
    copy.dstArray = array;
    copy.dstXInBytes = offset;
    return copy;
}

Copy out_of_array(CUmemorytype type, CUdeviceptr target, CUarray array, size_t offset, size_t size) {
    Copy copy = linear_copy(type, target, CU_MEMORYTYPE_ARRAY, 0, size);
    copy.srcArray = array;
    copy.srcXInBytes = offset;
    return copy;
}

}  // namespace

void api::cuMemcpyHtoA_v2(CUarray array, size_t offset, const void* source, size_t size) {
    copy_and_wait(into_array(array, offset, CU_MEMORYTYPE_HOST, to_address(source), size));
}

void api::cuMemcpyHtoAAsync_v2(CUarray array, size_t offset, const void* source, size_t size, CUstream stream) {
    copy_async(Stream::from(stream), into_array(array, offset, CU_MEMORYTYPE_HOST, to_address(source), size));
}

void api::cuMemcpyDtoA_v2(CUarray array, size_t offset, CUdeviceptr source, size_t size) {
    copy_and_wait(into_array(array, offset, CU_MEMORYTYPE_DEVICE, source, size));
}

void api::cuMemcpyAtoH_v2(void* target, CUarray array, size_t offset, size_t size) {
    copy_and_wait(out_of_array(CU_MEMORYTYPE_HOST, to_address(target), array, offset, size));
}

void api::cuMemcpyAtoHAsync_v2(void* target, CUarray array, size_t offset, size_t size, CUstream stream) {
    copy_async(Stream::from(stream), out_of_array(CU_MEMORYTYPE_HOST, to_address(target), array, offset, size));
}

void api::cuMemcpyAtoD_v2(CUdeviceptr target, CUarray array, size_t offset, size_t size) {
    copy_and_wait(out_of_array(CU_MEMORYTYPE_DEVICE, target, array, offset, size));
}

void api::cuMemcpyAtoA_v2(CUarray target, size_t target_offset, CUarray source, size_t source_offset, size_t size) {
    Copy copy = out_of_array(CU_MEMORYTYPE_ARRAY, 0, source, source_offset, size);
    copy.dstArray = target;
    copy.dstXInBytes = target_offset;
    copy_and_wait(copy);
}

}  // namespace zluda::driver
