#include "ptx/scopes.h"

#include <charconv>
#include <functional>

namespace zluda::ptx {

void Scopes::leave() {
    while (!entries_.empty() && entries_.back().symbol.depth == depth_) {
        buckets_[bucket_of(entries_.back().name)] = entries_.back().next;
        entries_.pop_back();
    }
    --depth_;
}

void Scopes::declare(std::string_view name, Symbol symbol) {
    symbol.depth = depth_;
    entries_.push_back({name, symbol, symbol.variable != nullptr && symbol.variable->count != 0, kNone});
    if (2 * entries_.size() <= buckets_.size()) {
        link(entries_.size() - 1);
        return;
    }
    buckets_.assign(4 * buckets_.size(), kNone);
    for (uint32_t entry = 0; entry < entries_.size(); ++entry) link(entry);
}

std::optional<Symbol> Scopes::find(std::string_view name) const {
    size_t stem = name.size();
    while (stem > 0 && name[stem - 1] >= '0' && name[stem - 1] <= '9') --stem;
    uint32_t index = 0;
    const bool has_number = std::from_chars(name.data() + stem, name.data() + name.size(), index).ec == std::errc{};

    const Entry* numbered = has_number ? find_entry(name.substr(0, stem), index) : nullptr;
    // Most names are registers of the innermost scope, which nothing can hide.
    const Entry* plain = numbered != nullptr && numbered->symbol.depth == depth_ ? nullptr : find_entry(name, {});
    if (plain != nullptr && (numbered == nullptr || plain > numbered)) return plain->symbol;
    if (numbered == nullptr) return std::nullopt;
    Symbol symbol = numbered->symbol;
    symbol.index = index;
    return symbol;
}

std::optional<Symbol> Scopes::find_in_this_scope(std::string_view name, bool numbered) const {
    const Entry* entry = numbered ? find_entry(name, 0) : nullptr;
    const std::optional<Symbol> found = !numbered ? find(name) : entry ? std::optional(entry->symbol) : std::nullopt;
    return found && found->depth == depth_ ? found : std::nullopt;
}

size_t Scopes::bucket_of(std::string_view name) const {
    return std::hash<std::string_view>{}(name) & (buckets_.size() - 1);
}

const Scopes::Entry* Scopes::find_entry(std::string_view name, std::optional<uint32_t> index) const {
    for (uint32_t at = buckets_[bucket_of(name)]; at != kNone; at = entries_[at].next) {
        const Entry& entry = entries_[at];
        if (entry.numbered != index.has_value() || entry.name != name) continue;
        if (!index || *index < entry.symbol.variable->count) return &entry;
    }
    return nullptr;
}

void Scopes::link(uint32_t entry) {
    uint32_t& head = buckets_[bucket_of(entries_[entry].name)];
    entries_[entry].next = head;
    head = entry;
}

}  // namespace zluda::ptx
