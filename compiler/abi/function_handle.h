// The "address" of a device function is a hash of its name, and an indirect call is a switch on it. So a pointer that
// one kernel stores is good in every other, though each kernel has a code object of its own.
#pragma once

#include <cstdint>
#include <string_view>

namespace zluda::abi {

/// `unit` tells apart functions of internal linkage in a linked program; it is 0 for all others.
constexpr uint64_t function_handle(std::string_view name, uint32_t unit) {
    uint64_t hash = 0xcbf29ce484222325 + unit;  // FNV-1a
    for (const char letter : name) hash = (hash ^ static_cast<uint8_t>(letter)) * 0x100000001b3;
    // Never null, and aligned like code: the lowest bit of a pointer to a member function marks a virtual one.
    return (hash << 4) | (uint64_t{1} << 63);
}

}  // namespace zluda::abi
