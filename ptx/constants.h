// Constant expressions, which PTX evaluates as C does, in 64 bits.
#pragma once

#include <cstdint>

#include "ptx/lexer.h"

namespace zluda::ptx {

struct Constant {
    enum class Kind : uint8_t { signed_integer, unsigned_integer, float32, float64 };

    Kind kind = Kind::signed_integer;
    uint64_t bits = 0;

    bool is_float() const { return kind == Kind::float32 || kind == Kind::float64; }
    double as_double() const;
};

Constant parse_constant(Lexer& lexer);
uint64_t parse_integer_constant(Lexer& lexer);

}  // namespace zluda::ptx
