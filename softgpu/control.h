// What the software GPU offers beyond HSA. Look the functions up in its library with dlsym.
#pragma once

#include <cstdint>

extern "C" {

enum SoftgpuFaultKind : uint32_t {
    SOFTGPU_ILLEGAL_ADDRESS,
    SOFTGPU_MISALIGNED_ADDRESS,
    SOFTGPU_ILLEGAL_INSTRUCTION,
    SOFTGPU_TRAP,
    SOFTGPU_STRICT_VIOLATION,
};

struct SoftgpuFault {
    SoftgpuFaultKind kind;
    uint32_t device;
    const char* message;
    uint64_t tag;  ///< Of the kernel's code object; see softgpu_set_load_tag.
};

/// Starts the GPUs that ZLUDA_DEVICE names, as hsa_init does. Returns null, or the reason why they cannot start.
const char* softgpu_start();

/// HIP aborts the process when a queue reports an error. So a faulting dispatch completes as usual, after a call of
/// `handler` on the queue's thread. With no handler, the message goes to standard error and the queue reports the
/// error.
void softgpu_set_fault_handler(void (*handler)(const SoftgpuFault* fault));

/// Code objects that this thread loads from now on carry `tag`.
void softgpu_set_load_tag(uint64_t tag);
}
