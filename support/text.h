// Builds messages from pieces, without the compile time of a formatting library in every file.
#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <string>
#include <type_traits>

namespace zluda {

/// Prints as 0x1f.
struct Hex {
    uint64_t value;
};

template <typename Piece>
void append(std::string& text, const Piece& piece) {
    if constexpr (std::is_same_v<Piece, Hex>) {
        std::array<char, 16> digits{};
        text.append("0x").append(digits.data(), std::to_chars(digits.begin(), digits.end(), piece.value, 16).ptr);
    } else if constexpr (std::is_arithmetic_v<Piece> && !std::is_same_v<Piece, char>) {
        text += std::to_string(piece);
    } else {
        text += piece;
    }
}

/// concat("block ", 3, " at ", Hex{address})
template <typename... Pieces>
std::string concat(const Pieces&... pieces) {
    std::string text;
    (append(text, pieces), ...);
    return text;
}

}  // namespace zluda
