#include "dark_api/export_tables.h"

#include <cstring>
#include <string_view>

namespace zluda::dark_api {
namespace {

/// The digits are the bytes in memory order.
consteval Uuid uuid(std::string_view text) {
    Uuid id{};
    size_t count = 0;
    for (const char digit : text) {
        if (digit == '-') continue;
        uint8_t& byte = id.at(count++ / 2);
        byte = byte * 16 + (digit <= '9' ? digit - '0' : digit - 'A' + 10);
    }
    return id;
}

constexpr TableLayout kLayouts[] = {
    {Table::runtime, "runtime", uuid("6BD5FB6C-5BF4-E74A-8987-D93912FD9DF9"), 13},
    {Table::runtime_hooks, "runtime_hooks", uuid("A094798C-2E74-2E74-93F2-0800200C0A66"), 7},
    {Table::tools_thread, "tools_thread", uuid("42D85A81-23F6-CB47-8298-F6E78A3AECDC"), 3},
    {Table::context_storage, "context_storage", uuid("C693336E-1121-DF11-A8C3-68F355D89593"), 4, false},
    {Table::handshake, "handshake", uuid("D4082055-BDE6-704B-8D34-BA123C66E1F2"), 3},
    {Table::context_checks, "context_checks", uuid("263E8860-7CD2-6143-92F6-BBD5006DFA7E"), 15},
    {Table::tools_context, "tools_context", uuid("21318C60-9714-3248-8CA6-41FF7324C8F2"), 93},
    {Table::tools_module, "tools_module", uuid("6E163FBE-B958-444D-835C-E182AFF1991E"), 99},
};

}  // namespace

std::span<const TableLayout> table_layouts() { return kLayouts; }

const TableLayout* find_table(const CUuuid& id) {
    for (const TableLayout& layout : kLayouts) {
        if (std::memcmp(layout.id.data(), id.bytes, layout.id.size()) == 0) return &layout;
    }
    return nullptr;
}

}  // namespace zluda::dark_api
