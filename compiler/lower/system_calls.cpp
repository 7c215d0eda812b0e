#include "compiler/lower/system_calls.h"

#include <algorithm>

#include "compiler/lower/calls.h"
#include "compiler/lower/grid_group.h"
#include "compiler/lower/special_registers.h"

namespace zluda::compiler {
namespace {

using Arguments = std::vector<Value>;

constexpr ir::Type kPointer = ir::pointer(ir::Space::generic);

Value pointer(Lowering& in, Value address) { return in.to_pointer(address, StateSpace::generic); }

Value vprintf(Lowering& in, const Arguments& arguments) {
    return in.ir.call("zluda_print", ir::i32,
                      {in.import(Import::Kind::status, kPointer), in.import(Import::Kind::print_buffer, kPointer),
                       pointer(in, arguments[0]), pointer(in, arguments[1])});
}

Value assertfail(Lowering& in, const Arguments& arguments) {
    Arguments passed = {in.import(Import::Kind::status, kPointer),
                        in.import(Import::Kind::print_buffer, kPointer),
                        pointer(in, arguments[0]),
                        pointer(in, arguments[1]),
                        pointer(in, arguments[3]),
                        arguments[2].resize(32)};
    for (const ptx::SpecialRegister special : {ptx::SpecialRegister::ctaid, ptx::SpecialRegister::tid}) {
        for (unsigned axis = 0; axis < 3; ++axis)
            passed.push_back(read_special_register(in, {.special = special}, axis));
    }
    in.ir.call("zluda_report_assertion", ir::nothing, passed);
    raise_fault(in, abi::Fault::assertion);
    return {};
}

Value malloc(Lowering& in, const Arguments& arguments) {
    const Value block =
        in.ir.call("zluda_malloc", kPointer, {in.import(Import::Kind::heap, kPointer), arguments[0].resize(64)});
    return block.as(ir::i64);
}

Value free(Lowering& in, const Arguments& arguments) {
    in.ir.call("zluda_free", ir::nothing, {in.import(Import::Kind::heap, kPointer), pointer(in, arguments[0])});
    return {};
}

/// The handle is the address of a word of host memory, which the driver reads when the kernel has ended.
Value set_conditional(Lowering& in, const Arguments& arguments) {
    in.ir.store(in.to_pointer(arguments[0], StateSpace::global), arguments[1].resize(32),
                {ir::Ordering::release, ir::Scope::system});
    return {};
}

constexpr SystemCall kSystemCalls[] = {
    {"vprintf", 2, vprintf},
    {"__assertfail", 5, assertfail},
    {"malloc", 1, malloc},
    {"free", 1, free},
    {"cudaGraphSetConditional", 2, set_conditional},
    // libcudadevrt defines these, but has no PTX in a cubin that was linked with it.
    {"cudaCGGetIntrinsicHandle", 1, grid_group::handle},
    {"cudaCGSynchronize", 2, grid_group::synchronize},
    {"cudaCGSynchronizeGrid", 2, grid_group::synchronize_all_threads},
    {"cudaCGGetSize", 3, grid_group::size},
    {"cudaCGGetRank", 3, grid_group::rank},
    // Where its PTX is linked, it calls these.
    {"__cuda_syscall_CGS_get_intrinsic_handle", 1, grid_group::handle},
    {"__cuda_syscall_CGS_sync", 2, grid_group::synchronize},
    {"__cuda_syscall_CGS_get_size", 3, grid_group::size},
    {"__cuda_syscall_CGS_get_rank", 3, grid_group::rank},
};

}  // namespace

const SystemCall* find_system_call(std::string_view name) {
    const auto* found = std::ranges::find(kSystemCalls, name, &SystemCall::name);
    return found != std::end(kSystemCalls) ? found : nullptr;
}

}  // namespace zluda::compiler
