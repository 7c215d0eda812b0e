// Finds the definition behind each name in a set of PTX modules.
#pragma once

#include <deque>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ptx/index.h"

namespace zluda::compiler {

struct LinkedUnit {
    explicit LinkedUnit(ptx::Source text) : source(std::move(text)), index(source) {}

    /// Made when first needed, since that reads the whole text.
    const ptx::LineMap& lines();

    const ptx::Source source;
    ptx::Index index;

private:
    std::optional<ptx::LineMap> lines_;
};

/// A function with a body, an alias of one, or a variable that is not .extern. One of the pointers is set.
struct Definition {
    uint32_t unit = 0;
    const ptx::Function* function = nullptr;
    const ptx::Variable* variable = nullptr;

    ptx::Linkage linkage() const { return function != nullptr ? function->linkage : variable->linkage; }
    bool operator==(const Definition&) const = default;
};

/// Not thread-safe, since an index fills as it is used.
class Linker {
public:
    /// Throws CompileError for errors outside the bodies, and for a name with two strong definitions.
    explicit Linker(std::vector<ptx::Source> modules);

    uint32_t unit_count() const { return units_.size(); }
    LinkedUnit& unit(uint32_t number) { return units_.at(number); }

    /// The unit's own definition of `name`, even if another unit's takes its place.
    std::optional<Definition> find_local(uint32_t unit, std::string_view name) const;
    std::optional<Definition> find_exported(std::string_view name) const;
    /// What `name` means in the unit.
    std::optional<Definition> find(uint32_t unit, std::string_view name) const;

    /// Whether some module declares a name that needs a definition and has none, used or not.
    bool has_undefined_names() const;

    /// Every function of which a body or an initial value takes the address. The first call parses all bodies.
    const std::vector<Definition>& address_taken_functions();

private:
    void export_definition(std::string_view name, const Definition& definition);

    std::deque<LinkedUnit> units_;
    std::deque<std::unordered_map<std::string_view, Definition>> local_;  ///< For each unit.
    std::unordered_map<std::string_view, Definition> exported_;
    std::optional<std::vector<Definition>> address_taken_;
};

/// False for built-in functions, and for .shared variables, which are then dynamic. `declaration` is null for a
/// function.
bool needs_definition(std::string_view name, const ptx::Variable* declaration);

/// Throws invalid_ptx unless `diagnostics` is empty.
void reject_if_any(const ptx::Source& source, const std::vector<ptx::Diagnostic>& diagnostics);

}  // namespace zluda::compiler
