// Descriptions of C types and functions. xtask/codegen/format_tables.py makes them from NVIDIA's headers.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace zluda::format {

struct Type;

struct Enumerator {
    int64_t value;
    std::string_view name;
};

/// A member of a struct, or a parameter of a function. It may refer to its siblings by their index.
struct Field {
    static constexpr int8_t kNone = -1;

    std::string_view name;
    const Type* type;
    uint16_t offset = 0;   ///< In the struct.
    int8_t count = kNone;  ///< The sibling that holds, or points to, the length of what this field points to.
    int8_t limit = kNone;  ///< A sibling that caps the length: the capacity of an output.
    int8_t tag = kNone;    ///< The sibling that selects among Type::cases.
    bool output = false;   ///< What it points to is unset after a failed call.
};

struct Case {
    int64_t tag;
    const char* name;
    const Type* type;
};

enum class Kind : uint8_t {
    nothing,
    signed_integer,
    unsigned_integer,
    floating,
    enumeration,
    address,     ///< A handle, or a pointer to nothing that we know.
    string,      ///< A pointer to characters.
    characters,  ///< Characters in place.
    uuid,
    luid,
    bytes,      ///< Opaque.
    pointer,    ///< To one `element`, or to Field::count of them. With no `element` it is never followed.
    array,      ///< Of `element`, in place.
    structure,  ///< Of `fields`.
    wrapper,    ///< A struct whose last field says it all.
    choice,     ///< A union of `cases`; shown as `member: value`.
    attribute,  ///< A union of `cases`; shown as `TAG = value`.
    variant,    ///< A void pointer to elements whose type is one of `cases`.
};

struct Type {
    Kind kind;
    uint32_t size;
    const Type* element = nullptr;
    std::span<const Field> fields;
    std::span<const Enumerator> enumerators;
    std::span<const Case> cases;
};

struct Function {
    std::string_view name;
    const Type* result;
    bool returns_status;  ///< An enum in which 0 is success.
    std::span<const Field> parameters;
};

}  // namespace zluda::format
