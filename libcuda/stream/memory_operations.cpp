// Streams that write a word of memory, or wait for one.
#include "libcuda/memory/allocation.h"
#include "libcuda/stream/capture.h"

namespace zluda::driver {
namespace {

using Item = CUstreamBatchMemOpParams;

void validate_word(CUdeviceptr address, size_t size) {
    require(address % size == 0, "the address is not aligned");
    require(region_at(address).is_known(), "the device cannot reach the address");
}

void validate_wait(const Item& item, size_t size) {
    validate_word(item.waitValue.address, size);
    require(!(item.waitValue.flags & CU_STREAM_WAIT_VALUE_FLUSH), CUDA_ERROR_NOT_SUPPORTED,
            "there is no GPUDirect RDMA");
    require(item.waitValue.flags <= CU_STREAM_WAIT_VALUE_NOR, "the condition is unknown");
}

void validate_write(const Item& item, size_t size) {
    validate_word(item.writeValue.address, size);
    require_flags(item.writeValue.flags, CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER);
}

/// Waits and writes have the same fields.
void enqueue_one(CUstream stream, CUstreamBatchMemOpType type, CUdeviceptr address, uint64_t value, unsigned flags) {
    Item item{};
    item.waitValue = {.operation = type, .address = address, .value64 = value, .flags = flags};
    enqueue(Stream::from(stream), MemoryOperations{{&item, 1}});
}

}  // namespace

void validate(const MemoryOperations& operations) {
    constexpr size_t kMostItems = 256;
    require(operations.items.data() != nullptr && !operations.items.empty() && operations.items.size() <= kMostItems,
            "a batch has 1 to 256 operations");
    for (const Item& item : operations.items) {
        switch (item.operation) {
        case CU_STREAM_MEM_OP_WAIT_VALUE_32: validate_wait(item, sizeof(uint32_t)); break;
        case CU_STREAM_MEM_OP_WAIT_VALUE_64: validate_wait(item, sizeof(uint64_t)); break;
        case CU_STREAM_MEM_OP_WRITE_VALUE_32: validate_write(item, sizeof(uint32_t)); break;
        case CU_STREAM_MEM_OP_WRITE_VALUE_64: validate_write(item, sizeof(uint64_t)); break;
        case CU_STREAM_MEM_OP_BARRIER:
            require_flags(item.memoryBarrier.flags, CU_STREAM_MEMORY_BARRIER_TYPE_GPU);
            break;
        case CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES: fail(CUDA_ERROR_NOT_SUPPORTED, "there is no GPUDirect RDMA");
        default: fail(CUDA_ERROR_INVALID_VALUE, "the operation is unknown");
        }
    }
}

void submit(Stream& stream, const MemoryOperations& operations) {
    const Stream::Submission submission(stream);
    for (const Item& item : operations.items) {
        const auto& word = item.waitValue;
        void* const address = to_pointer(word.address);
        switch (item.operation) {
        case CU_STREAM_MEM_OP_WAIT_VALUE_32:
            check(hip::StreamWaitValue32(submission, address, word.value, word.flags, UINT32_MAX));
            break;
        case CU_STREAM_MEM_OP_WAIT_VALUE_64:
            check(hip::StreamWaitValue64(submission, address, word.value64, word.flags, UINT64_MAX));
            break;
        case CU_STREAM_MEM_OP_WRITE_VALUE_32: check(hip::StreamWriteValue32(submission, address, word.value, 0)); break;
        case CU_STREAM_MEM_OP_WRITE_VALUE_64:
            check(hip::StreamWriteValue64(submission, address, word.value64, 0));
            break;
        // Recording an event makes earlier writes visible to the whole system.
        default: check(hip::EventRecord(submission.queue().marker, submission));
        }
    }
}

void api::cuStreamBatchMemOp_v2(CUstream handle, unsigned count, CUstreamBatchMemOpParams* items, unsigned flags) {
    Stream& stream = Stream::from(handle);
    require_flags(flags, 0);
    enqueue(stream, MemoryOperations{{items, count}});
}

void api::cuStreamWaitValue32_v2(CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned flags) {
    enqueue_one(stream, CU_STREAM_MEM_OP_WAIT_VALUE_32, address, value, flags);
}

void api::cuStreamWaitValue64_v2(CUstream stream, CUdeviceptr address, cuuint64_t value, unsigned flags) {
    enqueue_one(stream, CU_STREAM_MEM_OP_WAIT_VALUE_64, address, value, flags);
}

void api::cuStreamWriteValue32_v2(CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned flags) {
    enqueue_one(stream, CU_STREAM_MEM_OP_WRITE_VALUE_32, address, value, flags);
}

void api::cuStreamWriteValue64_v2(CUstream stream, CUdeviceptr address, cuuint64_t value, unsigned flags) {
    enqueue_one(stream, CU_STREAM_MEM_OP_WRITE_VALUE_64, address, value, flags);
}

}  // namespace zluda::driver
