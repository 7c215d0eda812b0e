// The names that are visible at a place in a module.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "ptx/ast.h"

namespace zluda::ptx {

/// One of the three pointers is set.
struct Symbol {
    const Variable* variable = nullptr;
    const Function* function = nullptr;
    const Label* label = nullptr;
    uint32_t index = 0;  ///< 7 when %r7 is found in %r<N>.
    uint32_t depth = 0;  ///< Of the scope that declares it; 0 is the module.
};

/// A hash table whose entries form a stack, so that leaving a scope costs only as much as the scope declared.
class Scopes {
public:
    uint32_t depth() const { return depth_; }
    void enter() { ++depth_; }
    void leave();

    /// Hides any earlier symbol of that name. A variable with a count declares all its numbered names.
    void declare(std::string_view name, Symbol symbol);
    std::optional<Symbol> find(std::string_view name) const;
    /// What a new declaration of `name`, or of `name<N>`, would collide with.
    std::optional<Symbol> find_in_this_scope(std::string_view name, bool numbered = false) const;

private:
    static constexpr uint32_t kNone = UINT32_MAX;

    struct Entry {
        std::string_view name;
        Symbol symbol;
        bool numbered;
        uint32_t next;  ///< An older entry of the same bucket.
    };

    size_t bucket_of(std::string_view name) const;
    /// The newest entry of that name; with an `index`, the newest numbered one that reaches so far.
    const Entry* find_entry(std::string_view name, std::optional<uint32_t> index) const;
    void link(uint32_t entry);

    std::vector<Entry> entries_;
    std::vector<uint32_t> buckets_ = std::vector<uint32_t>(256, kNone);
    uint32_t depth_ = 0;
};

}  // namespace zluda::ptx
