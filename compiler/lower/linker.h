// The parsed modules of a request, and which definition each external name stands for.
#pragma once

#include <memory>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "compiler/request.h"
#include "ptx/ast.h"

namespace zluda::compiler {

struct ParsedUnit {
    const Unit& unit;
    std::unique_ptr<ptx::Module> module;
};

template <typename Node>
struct Definition {
    const ParsedUnit* unit = nullptr;
    const Node* node = nullptr;
};

using FunctionDefinition = Definition<ptx::Function>;

class Linker {
public:
    /// Parses the units. Throws CompileError.
    explicit Linker(const std::vector<Unit>& units);

    /// Every function and kernel with a body, without the weak ones that another replaces.
    const std::vector<FunctionDefinition>& functions() const { return functions_; }

    /// The node is null if no unit defines the function.
    FunctionDefinition resolve(const ParsedUnit& user, const ptx::Function& function) const;
    /// The variable itself if no unit defines it.
    const ptx::Variable* resolve(const ptx::Variable* variable) const;

private:
    std::vector<ParsedUnit> units_;
    std::vector<FunctionDefinition> functions_;
    std::unordered_map<std::string_view, FunctionDefinition> public_functions_;
    std::unordered_map<std::string_view, Definition<ptx::Variable>> public_variables_;
};

}  // namespace zluda::compiler
