// Direct and indirect calls.
#include "compiler/lower/calls.h"

#include <llvm/IR/IntrinsicsAMDGPU.h>

#include <algorithm>
#include <cstddef>

#include "compiler/abi/function_handle.h"
#include "compiler/lower/function_lowering.h"
#include "compiler/lower/rules.h"
#include "compiler/lower/system_calls.h"
#include "support/text.h"

namespace zluda::compiler {
namespace {

using Kind = ptx::Operand::Kind;

/// call (results), callee, (arguments), targets
struct CallSite {
    std::span<const ptx::Operand> results;
    const ptx::Operand* callee = nullptr;
    std::span<const ptx::Operand> arguments;
    const ptx::Operand* targets = nullptr;
};

CallSite read_call_site(const ptx::Instruction& instruction) {
    CallSite site;
    for (const ptx::Operand& operand : instruction.operands) {
        if (operand.kind == Kind::list) {
            (site.callee == nullptr ? site.results : site.arguments) = operand.elements;
        } else {
            (site.callee == nullptr ? site.callee : site.targets) = &operand;
        }
    }
    return site;
}

bool is_parameter(const ptx::Operand& operand) {
    return operand.kind == Kind::variable && operand.variable->space == StateSpace::param;
}

Value pass(Lowering& in, const ptx::Operand& argument, const ptx::Variable& formal, ir::Type type) {
    if (is_parameter(argument)) {
        const Value address = in.function.address_of(*argument.variable);
        if (type.kind != ir::Type::Kind::pointer) return load_words(address, type);
        if (address.type() == type) return address;
        // A kernel hands on one of its own parameters.
        const Value copy = in.ir.stack_slot(ir::i32, padded_size(formal) / 4, 4);
        copy_words(copy, address, padded_size(formal));
        return copy;
    }
    if (type.kind == ir::Type::Kind::pointer) in.unsupported("a register cannot fill an array");
    if (argument.kind == Kind::reg && argument.selector.empty()) {
        return in.function.register_words(*argument.variable, argument.index, type);
    }
    return in.read(argument, formal.type).as_integer().resize(type.total_bits()).as(type);
}

void receive(Lowering& in, const ptx::Operand& result, Value words) {
    if (!is_parameter(result)) return in.write(result, words);
    const unsigned room = 8 * padded_size(*result.variable);
    store_words(in.function.address_of(*result.variable),
                words.bits() <= room ? words : words.field(0, room).as(ir::i32.times(room / 32)));
}

/// `invoke` gets the arguments of the call's shape, and returns the result of that shape.
void call_with(Lowering& in, const CallSite& site, const ptx::Signature& signature,
               const std::function<Value(const std::vector<Value>&)>& invoke) {
    if (site.arguments.size() != signature.parameters.size() || site.results.size() > signature.results.size()) {
        throw CompileError(CompileError::Kind::link_failed, "the call does not match the function's definition");
    }
    const bool may_exit = in.function.module().callees_exit();
    const CallShape shape = call_shape(signature, may_exit);
    std::vector<Value> arguments;
    arguments.reserve(shape.parameters.size());
    for (size_t i = 0; i < site.arguments.size(); ++i) {
        arguments.push_back(pass(in, site.arguments[i], *signature.parameters[i], shape.parameters[i]));
    }
    const size_t first_by_pointer = shape.result != ir::nothing ? 1 : 0;
    for (size_t i = first_by_pointer; i < signature.results.size(); ++i) {
        arguments.push_back(in.ir.stack_slot(ir::i32, padded_size(*signature.results[i]) / 4, 4));
    }
    if (may_exit) arguments.push_back(in.function.exited_flag());

    const Value returned = invoke(arguments);

    if (may_exit) in.ir.if_then(in.ir.load(ir::i1, in.function.exited_flag()), [&] { in.function.leave_function(); });
    for (size_t i = 0; i < site.results.size(); ++i) {
        const ptx::Operand& result = site.results[i];
        if (i < first_by_pointer) {
            if (returned.exists()) receive(in, result, returned);
            continue;
        }
        const Value slot = arguments[site.arguments.size() + i - first_by_pointer];
        const uint64_t bytes = padded_size(*signature.results[i]);
        if (is_parameter(result)) {
            copy_words(in.function.address_of(*result.variable), slot, std::min(bytes, padded_size(*result.variable)));
        } else {
            receive(in, result, load_words(slot, ir::i32.times(bytes / 4)));
        }
    }
}

void call_directly(Lowering& in, const CallSite& site) {
    ModuleLowering& module = in.function.module();
    const ptx::Function& declared = *site.callee->function;
    const FunctionDefinition callee = module.linker().resolve(in.function.unit(), declared);
    if (callee.node != nullptr && !callee.node->is_kernel) {
        return call_with(in, site, callee.node->signature,
                         [&](const auto& arguments) { return in.ir.call(module.function(callee), arguments); });
    }
    const SystemCall* system_call = find_system_call(declared.name);
    if (system_call == nullptr || system_call->parameter_count != site.arguments.size()) {
        throw CompileError(CompileError::Kind::link_failed,
                           concat("no module defines the function '", declared.name, "'"));
    }
    call_with(in, site, declared.signature, [&](const auto& arguments) { return system_call->lower(in, arguments); });
}

uint64_t handle_of(FunctionDefinition definition) {
    const bool is_internal = definition.node->linkage == ptx::Linkage::internal;
    return abi::function_handle(definition.node->name, is_internal ? definition.unit->unit.number : 0);
}

/// The functions that the call may reach: those that it lists, else all of the request that fit it.
std::vector<FunctionDefinition> candidates(Lowering& in, const CallSite& site) {
    const Linker& linker = in.function.module().linker();
    const ptx::Label* label = site.targets->kind == Kind::label ? site.targets->label : nullptr;
    std::vector<FunctionDefinition> found;
    if (label != nullptr && label->kind == ptx::Label::Kind::call_targets) {
        for (const ptx::Function* listed : label->call_targets)
            found.push_back(linker.resolve(in.function.unit(), *listed));
    } else {
        found = linker.functions();
    }
    ptx::Signature as_called;
    for (const ptx::Operand& operand : site.results) as_called.results.push_back(operand.variable);
    for (const ptx::Operand& operand : site.arguments) as_called.parameters.push_back(operand.variable);
    const bool has_prototype = label != nullptr && label->kind == ptx::Label::Kind::call_prototype;
    const ptx::Signature& wanted = has_prototype ? label->prototype : as_called;
    // A constant among the arguments has no size of its own.
    const auto same_size = [](const ptx::Variable* given, const ptx::Variable* formal) {
        return given == nullptr || padded_size(*given) == padded_size(*formal);
    };
    std::erase_if(found, [&](FunctionDefinition function) {
        return function.node == nullptr || function.node->is_kernel ||
               !std::ranges::equal(wanted.parameters, function.node->signature.parameters, same_size) ||
               !std::ranges::equal(wanted.results, function.node->signature.results, same_size);
    });
    return found;
}

/// Direct calls behind comparisons, unlike a call through a pointer, let LLVM inline, and count registers and LDS.
void call_indirectly(Lowering& in, const CallSite& site) {
    const Value handle = in.read(*site.callee, ptx::Type::b64);
    const ir::Block done = in.ir.new_block();
    for (const FunctionDefinition& callee : candidates(in, site)) {
        in.ir.if_then(handle == handle_of(callee), [&] {
            call_with(in, site, callee.node->signature, [&](const auto& arguments) {
                return in.ir.call(in.function.module().function(callee), arguments);
            });
            in.ir.jump(done);
        });
    }
    raise_fault(in, abi::Fault::invalid_call_target);
    in.ir.continue_in(done);
}

void call(Lowering& in) {
    const CallSite site = read_call_site(in.instruction);
    (site.callee->kind == Kind::function ? call_directly : call_indirectly)(in, site);
}

constexpr Rule kRules[] = {{Opcode::call, call}};

}  // namespace

Value function_handle(Lowering& in, const ptx::Function& function) {
    const FunctionDefinition definition = in.function.module().linker().resolve(in.function.unit(), function);
    return in.ir.constant(
        ir::i64,
        handle_of(definition.node != nullptr ? definition : FunctionDefinition{&in.function.unit(), &function}));
}

void raise_fault(Lowering& in, abi::Fault fault) {
    const Value word = in.import(Import::Kind::status).offset(offsetof(abi::Status, fault));
    in.ir.store(word, in.ir.word(static_cast<uint32_t>(fault)), {ir::Ordering::release, ir::Scope::system});
    in.ir.intrinsic(llvm::Intrinsic::amdgcn_endpgm, ir::nothing);
    in.ir.unreachable();
}

constexpr Rules kCallRules = kRules;

}  // namespace zluda::compiler
