// Writes nested values on one line, for people or as JSON.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace zluda::format {

enum class Style : uint8_t { text, json };

/// Supplies the punctuation between items. Only string() allocates, if `output` has room.
class Writer {
public:
    Writer(std::string& output, Style style) : output_(output), style_(style) {}

    /// `name(a: 1, b: 2)`; in JSON, `{"a":1,"b":2}`.
    void begin_arguments(std::string_view function);
    void end_arguments();
    void begin_struct();
    void end_struct();
    void begin_array();
    void end_array();
    /// `NAME = value`; in JSON, `{"NAME":value}`.
    void begin_attribute(std::string_view name);
    void end_attribute();

    /// Comes before each value of a struct or of the arguments.
    void key(std::string_view name);

    void null();
    void number(int64_t value);
    void number(uint64_t value);
    void number(float value);
    void number(double value);
    void address(uint64_t value);
    /// `0x` and two digits for each byte, the last byte first.
    void bytes(std::string_view value);
    /// 16 bytes, in upper case and in braces.
    void uuid(const uint8_t* value);
    /// Text that needs no escaping, such as the name of an enumerator. It has quotes only in JSON.
    void symbol(std::string_view name);
    /// Any bytes: quoted and escaped.
    void string(std::string_view value);

private:
    bool json() const { return style_ == Style::json; }
    void begin_item();
    void open(std::string_view bracket);
    void close(std::string_view bracket);
    void quote_in_json();
    template <typename Float>
    void floating(Float value);

    std::string& output_;
    Style style_;
    bool follows_item_ = false;
};

}  // namespace zluda::format
