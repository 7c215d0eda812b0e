// Follows all memory that a kernel can reach.
#include "zluda_trace/hooks/hooks.h"

namespace zluda::trace {
namespace {

/// (address out, size, ...)
void on_allocate(Interception& call) {
    if (call.proceed()) call.session().allocations.add({*call.argument<uint64_t*>(0), call.argument<size_t>(1)});
}

void on_allocate_pitched(Interception& call) {
    if (!call.proceed()) return;
    const size_t size = *call.argument<size_t*>(1) * call.argument<size_t>(3);
    call.session().allocations.add({*call.argument<uint64_t*>(0), size});
}

/// (address, size, ...)
void on_map(Interception& call) {
    if (call.proceed()) call.session().allocations.add({call.argument<uint64_t>(0), call.argument<size_t>(1), true});
}

/// A kernel may be given the address of another module's variable. The caller need not ask for its size.
void on_get_global(Interception& call) {
    if (!call.proceed()) return;
    uint64_t address = 0;
    size_t size = 0;
    auto* const ask = call.real<CUresult(uint64_t*, size_t*, void*, const char*)>();
    if (ask(&address, &size, call.argument<void*>(2), call.argument<const char*>(3)) == CUDA_SUCCESS) {
        call.session().allocations.add({address, size});
    }
}

void on_free(Interception& call) {
    // Once the call is made, another thread may be given the same address.
    const std::optional<Allocation> freed = call.session().allocations.take(call.argument<uint64_t>(0));
    if (!call.proceed() && freed) call.session().allocations.add(*freed);
}

void on_unmap(Interception& call) {
    if (call.proceed()) call.session().allocations.remove(call.argument<uint64_t>(0), call.argument<size_t>(1));
}

}  // namespace

std::span<const HookRow> memory_hooks() {
    static constexpr HookRow kHooks[] = {
        {"cuMemAlloc_v2", on_allocate},
        {"cuMemAllocAsync", on_allocate},
        {"cuMemAllocFromPoolAsync", on_allocate},
        {"cuMemAllocHost_v2", on_allocate},
        {"cuMemAllocManaged", on_allocate},
        {"cuMemHostAlloc", on_allocate},
        {"cuMemAllocPitch_v2", on_allocate_pitched},
        {"cuMemHostRegister", on_map},
        {"cuMemHostRegister_v2", on_map},
        {"cuMemMap", on_map},
        {"cuModuleGetGlobal_v2", on_get_global},
        {"cuLibraryGetGlobal", on_get_global},
        {"cuLibraryGetManaged", on_get_global},
        {"cuMemFree_v2", on_free},
        {"cuMemFreeAsync", on_free},
        {"cuMemFreeHost", on_free},
        {"cuMemHostUnregister", on_free},
        {"cuMemUnmap", on_unmap},
    };
    return kHooks;
}

}  // namespace zluda::trace
