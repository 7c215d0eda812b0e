#include "zluda_trace/kernel.h"

#include <cuda.h>

#include <algorithm>
#include <bit>
#include <set>

#include "format/readable.h"
#include "ptx/parser.h"
#include "support/text.h"

namespace zluda::trace {
namespace {

/// What the function, or one that it calls, uses beyond plain memory; empty if nothing.
std::string_view hidden_state(const ptx::Function& function, std::set<const ptx::Function*>& visited) {
    using enum ptx::Opcode;
    constexpr ptx::Opcode kImageOpcodes[] = {tex, tld4, txq, suld, sust, sured, suq};
    if (function.definition == nullptr) return function.name == "malloc" || function.name == "free" ? "heap" : "";
    if (!visited.insert(function.definition).second) return "";
    for (const ptx::Statement& statement : function.definition->body) {
        const auto* instruction = std::get_if<ptx::Instruction>(&statement);
        if (instruction == nullptr) continue;
        if (std::ranges::count(kImageOpcodes, instruction->opcode) > 0) return "textures or surfaces";
        for (const ptx::Operand& operand : instruction->operands) {
            if (operand.kind != ptx::Operand::Kind::function) continue;
            if (const std::string_view found = hidden_state(*operand.function, visited); !found.empty()) return found;
        }
    }
    return "";
}

Signature signature_of(const ptx::Function& kernel) {
    std::set<const ptx::Function*> visited;
    Signature signature{.not_replayable = std::string(hidden_state(kernel, visited))};
    uint32_t end = 0;
    for (const ptx::Variable* variable : kernel.signature.parameters) {
        const uint32_t alignment = std::max(variable->alignment(), 1U);
        const auto size = static_cast<uint32_t>(variable->size());
        const uint32_t count = size * 8 / std::max(ptx::bit_width(variable->type), 1U);
        const bool is_scalar = variable->dimensions.empty() && variable->vector_width == 1;
        const uint32_t offset = (end + alignment - 1) / alignment * alignment;
        signature.parameters.push_back(
            {concat(ptx::name(variable->type), is_scalar ? "" : concat("[", count, "]")), offset, size});
        end = offset + size;
    }
    return signature;
}

bool holds_code_addresses(const ptx::Variable& variable) {
    const auto is_code = [](const ptx::Initializer::Address& address) { return address.function != nullptr; };
    return variable.initializer != nullptr && std::ranges::any_of(variable.initializer->addresses, is_code);
}

/// The block that `extra` points to; empty if there is none.
std::string_view block_in(void** extra, format::MemoryProbe& memory) {
    const char* start = nullptr;
    const size_t* size = nullptr;
    for (; memory.readable(extra, sizeof(void*)) && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        if (!memory.readable(extra + 1, sizeof(void*))) return {};
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) start = static_cast<const char*>(extra[1]);
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE) size = static_cast<const size_t*>(extra[1]);
    }
    if (!memory.readable(size, sizeof(*size)) || !memory.readable(start, *size)) return {};
    return {start, *size};
}

void write_value(format::Writer& writer, std::string_view type, std::string_view bytes) {
    uint64_t bits = 0;
    if (type.ends_with(']') || bytes.size() > sizeof(bits) || bytes.empty()) return writer.bytes(bytes);
    bytes.copy(reinterpret_cast<char*>(&bits), sizeof(bits));
    const size_t unused_bits = 64 - 8 * bytes.size();
    if (type == "f32") return writer.number(std::bit_cast<float>(static_cast<uint32_t>(bits)));
    if (type == "f64") return writer.number(std::bit_cast<double>(bits));
    if (type.starts_with('s')) return writer.number(static_cast<int64_t>(bits << unused_bits) >> unused_bits);
    // A u64 is a pointer as a rule.
    type.starts_with('u') && type != "u64" ? writer.number(bits) : writer.address(bits);
}

}  // namespace

std::string Module::add_unit(ptx::Source source) {
    const ptx::Source& unit = units.emplace_back(std::move(source));
    const ptx::ParseResult parsed = ptx::parse(unit);
    for (const ptx::Function& function : parsed.module->functions) {
        if (function.is_kernel && function.has_body) kernels[std::string(function.name)] = signature_of(function);
    }
    for (const ptx::Variable& variable : parsed.module->variables) {
        const bool is_in_memory =
            variable.space == ptx::StateSpace::global || variable.space == ptx::StateSpace::constant;
        if (is_in_memory && variable.owner == nullptr && variable.linkage != ptx::Linkage::external) {
            globals.push_back({std::string(variable.name), holds_code_addresses(variable)});
        }
    }
    return ptx::render(unit, parsed.diagnostics);
}

KernelArguments KernelArguments::read(std::shared_ptr<Kernel> kernel, void** pointers, void** extra) {
    format::MemoryProbe memory;
    const std::vector<Parameter>& parameters = kernel->signature.parameters;
    const size_t size = parameters.empty() ? 0 : size_t{parameters.back().offset} + parameters.back().size;
    if (pointers == nullptr) {
        const std::string_view given = block_in(extra, memory);
        if (given.size() < size) return {std::move(kernel)};
        return {std::move(kernel), std::string(given.substr(0, size))};
    }

    if (!memory.readable(pointers, parameters.size() * sizeof(void*))) return {std::move(kernel)};
    std::string block;
    for (const Parameter& parameter : parameters) {
        const auto* value = static_cast<const char*>(*pointers++);
        if (!memory.readable(value, parameter.size)) return {std::move(kernel)};
        block.resize(parameter.offset);
        block.append(value, parameter.size);
    }
    return {std::move(kernel), std::move(block)};
}

void KernelArguments::write(format::Writer& writer) const {
    writer.key("kernel");
    writer.string(kernel->name);
    if (!block) return;
    writer.key("arguments");
    writer.begin_array();
    for (const Parameter& parameter : kernel->signature.parameters) {
        writer.begin_struct();
        writer.key(parameter.type);
        write_value(writer, parameter.type, bytes_of(parameter));
        writer.end_struct();
    }
    writer.end_array();
}

}  // namespace zluda::trace
