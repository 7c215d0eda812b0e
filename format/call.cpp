#include "format/call.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <optional>

#include "format/readable.h"

namespace zluda::format {
namespace {

// A wrong count must not flood the log.
constexpr uint64_t kMaxElements = 256;
constexpr uint64_t kMaxCharacters = 16384;

template <typename Value>
Value load(const void* data) {
    Value value;
    std::memcpy(&value, data, sizeof(Value));
    return value;
}

uint64_t load_unsigned(const Type& type, const void* data) {
    switch (type.size) {
    case 1: return load<uint8_t>(data);
    case 2: return load<uint16_t>(data);
    case 4: return load<uint32_t>(data);
    default: return load<uint64_t>(data);
    }
}

int64_t load_signed(const Type& type, const void* data) {
    const unsigned unused_bits = 64 - 8 * type.size;
    return static_cast<int64_t>(load_unsigned(type, data) << unused_bits) >> unused_bits;
}

/// Empty if there is none.
std::string_view enumerator_name(const Type& type, int64_t value) {
    // An enum may be signed or not; its 32 bits are what counts.
    const auto found = std::ranges::find(type.enumerators, static_cast<uint32_t>(value),
                                         [](const Enumerator& row) { return static_cast<uint32_t>(row.value); });
    return found != type.enumerators.end() ? found->name : "";
}

/// The fields of one struct, or the arguments of one call.
struct Siblings {
    std::span<const Field> fields;
    const char* structure = nullptr;
    const void* const* arguments = nullptr;

    const void* data(size_t index) const {
        return arguments != nullptr ? arguments[index] : structure + fields[index].offset;
    }
};

/// What a value's siblings say about it.
struct Hints {
    std::optional<uint64_t> count;
    const Type* tag_type = nullptr;
    int64_t tag = 0;
    bool follow = true;

    const Case* chosen(const Type& type) const {
        const auto found = std::ranges::find(type.cases, tag, &Case::tag);
        return tag_type != nullptr && found != type.cases.end() ? &*found : nullptr;
    }
};

class Printer {
public:
    Printer(Writer& writer, const Call& call)
        : writer_(writer), returned_(call.result != nullptr), succeeded_(call.succeeded()) {}

    void fields(const Siblings& siblings) {
        for (size_t index = 0; index < siblings.fields.size(); ++index) {
            const Field& field = siblings.fields[index];
            const Hints hints = hints_for(field, siblings);
            const Case* member = field.type->kind == Kind::choice ? hints.chosen(*field.type) : nullptr;
            writer_.key(member != nullptr ? member->name : field.name);
            value(*field.type, siblings.data(index), hints);
        }
    }

    void value(const Type& type, const void* data, const Hints& hints = {}) {
        const auto* start = static_cast<const char*>(data);
        const std::string_view bytes(start, type.size);
        switch (type.kind) {
        case Kind::nothing: return writer_.symbol("void");
        case Kind::signed_integer: return writer_.number(load_signed(type, data));
        case Kind::unsigned_integer: return writer_.number(load_unsigned(type, data));
        case Kind::floating:
            return type.size == sizeof(float) ? writer_.number(load<float>(data)) : writer_.number(load<double>(data));
        case Kind::enumeration: return enumeration(type, load_signed(type, data));
        case Kind::address: return writer_.address(load_unsigned(type, data));
        case Kind::characters:
            return returned_ ? writer_.string(bytes.substr(0, bytes.find('\0'))) : writer_.bytes(bytes);
        case Kind::uuid: return writer_.uuid(static_cast<const uint8_t*>(data));
        case Kind::luid: return luid(load<std::array<uint32_t, 2>>(data));
        case Kind::bytes: return writer_.bytes(bytes);
        case Kind::string:
        case Kind::pointer:
        case Kind::variant: return pointer(type, load_unsigned(type, data), hints);
        case Kind::array: return elements(*type.element, start, type.size / type.element->size, hints);
        case Kind::structure:
            writer_.begin_struct();
            fields({type.fields, start});
            return writer_.end_struct();
        case Kind::wrapper: {
            const Field& last = type.fields.back();
            return value(*last.type, start + last.offset, hints_for(last, {type.fields, start}));
        }
        case Kind::choice:
        case Kind::attribute: return member_of_union(type, data, hints);
        }
    }

private:
    bool may_follow(const Field& field) const { return returned_ && (succeeded_ || !field.output); }

    /// Nothing if the sibling is a pointer that is null or must not be followed.
    std::optional<uint64_t> length_in(const Siblings& siblings, size_t index) {
        const Type* type = siblings.fields[index].type;
        const void* data = siblings.data(index);
        if (type->kind == Kind::pointer) {
            type = type->element;
            data = reinterpret_cast<const void*>(load<uintptr_t>(data));
            if (!may_follow(siblings.fields[index]) || !memory_.readable(data, type->size)) return std::nullopt;
        }
        if (type->kind == Kind::signed_integer) return std::max<int64_t>(load_signed(*type, data), 0);
        return load_unsigned(*type, data);
    }

    Hints hints_for(const Field& field, const Siblings& siblings) {
        Hints hints{.follow = may_follow(field)};
        if (field.count != Field::kNone) {
            hints.count = length_in(siblings, field.count);
            hints.follow = hints.follow && hints.count;
        }
        if (hints.count && field.limit != Field::kNone) {
            hints.count = std::min(*hints.count, length_in(siblings, field.limit).value_or(0));
        }
        if (field.tag != Field::kNone) {
            hints.tag_type = siblings.fields[field.tag].type;
            hints.tag = load_signed(*hints.tag_type, siblings.data(field.tag));
        }
        return hints;
    }

    void enumeration(const Type& type, int64_t number) {
        const std::string_view name = enumerator_name(type, number);
        name.empty() ? writer_.number(number) : writer_.symbol(name);
    }

    void luid(std::array<uint32_t, 2> halves) {
        std::array<char, 20> text{};
        std::snprintf(text.data(), text.size(), "{%08X-%08X}", halves[0], halves[1]);
        writer_.symbol(text.data());
    }

    /// Whatever cannot or must not be read is shown as its address.
    void pointer(const Type& type, uint64_t address, const Hints& hints) {
        if (address == 0) return writer_.null();
        if (!hints.follow) return writer_.address(address);
        const auto* target = reinterpret_cast<const char*>(address);

        if (type.kind == Kind::string) {
            const auto text = memory_.string_at(target, std::min(hints.count.value_or(kMaxCharacters), kMaxCharacters));
            return text ? writer_.string(*text) : writer_.address(address);
        }
        const Case* chosen = hints.chosen(type);
        const Type* element = chosen != nullptr ? chosen->type : type.element;
        const uint64_t shown = std::min(hints.count.value_or(1), kMaxElements);
        if (element == nullptr || !memory_.readable(target, shown * element->size)) return writer_.address(address);
        hints.count ? elements(*element, target, *hints.count, hints) : value(*element, target, hints);
    }

    void elements(const Type& element, const char* first, uint64_t count, Hints hints) {
        hints.count.reset();
        writer_.begin_array();
        for (uint64_t index = 0; index < std::min(count, kMaxElements); ++index) {
            value(element, first + index * element.size, hints);
        }
        if (count > kMaxElements) writer_.symbol("...");
        writer_.end_array();
    }

    void member_of_union(const Type& type, const void* data, const Hints& hints) {
        const std::string_view tag_name = hints.tag_type != nullptr ? enumerator_name(*hints.tag_type, hints.tag) : "";
        const bool named = type.kind == Kind::attribute && !tag_name.empty();
        if (named) writer_.begin_attribute(tag_name);
        const Case* member = hints.chosen(type);
        member != nullptr ? value(*member->type, data, {.count = hints.count}) : writer_.symbol("...");
        if (named) writer_.end_attribute();
    }

    Writer& writer_;
    bool returned_;
    bool succeeded_;
    MemoryProbe memory_;
};

}  // namespace

bool Call::succeeded() const { return result != nullptr && (!function->returns_status || load<int32_t>(result) == 0); }

void write_arguments(Writer& writer, const Call& call) {
    Printer(writer, call).fields({.fields = call.function->parameters, .arguments = call.arguments});
}

void write_result(Writer& writer, const Call& call) {
    Printer(writer, call).value(*call.function->result, call.result);
}

std::string to_text(const Call& call) {
    std::string text;
    Writer writer(text, Style::text);
    writer.begin_arguments(call.function->name);
    write_arguments(writer, call);
    writer.end_arguments();
    text += " -> ";
    Writer result(text, Style::text);
    write_result(result, call);
    return text;
}

}  // namespace zluda::format
