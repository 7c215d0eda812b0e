// Changing bytes at random nearly always breaks PTX, and only valid PTX reaches the printer and the slicer. So most
// mutations here move whole tokens about, and are tried until the module is still valid.
#include <random>
#include <vector>

#include "ptx/lexer.h"
#include "ptx/parser.h"

/// libFuzzer's own mutations. Without libFuzzer nothing calls this file.
extern "C" [[gnu::weak]] size_t LLVMFuzzerMutate(uint8_t* bytes, size_t size, size_t room);

namespace zluda::ptx {
namespace {

constexpr std::string_view kPhrases[] = {
    "",         "0",   "-1",       "+4",      "4294967296", "0x8000000000000000", "1.5",   "0f7FC00000", "[2]",
    "[]",       "<2>", "_",        "!",       " = 1",       " = {1,2}",           " = {}", " .extern ",  " .global ",
    " .const ", " { ", " WARP_SZ", " .weak ",
};

std::string with_other_bytes(std::string text, size_t room) {
    const size_t size = text.size();
    text.resize(room);
    text.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(text.data()), size, room));
    return text;
}

class TokenMutator {
public:
    TokenMutator(const std::string& text, std::minstd_rand& random) : text_(text), random_(random) {
        for (Lexer lexer(text); !lexer.at(Token::Kind::end);) tokens_.push_back(lexer.take().text);
        if (tokens_.empty()) tokens_.emplace_back(text);
    }

    /// Puts one piece in place of another, or before it.
    std::string mutated() {
        const bool takes_statements = random_() % 2 == 0;
        const std::string_view old = piece(takes_statements);
        const std::string_view replacement =
            random_() % 4 == 0 ? kPhrases[random_() % std::size(kPhrases)] : piece(takes_statements);
        return std::string(text_).replace(old.data() - text_.data(), random_() % 2 * old.size(), replacement);
    }

private:
    std::string_view piece(bool is_statement) {
        const auto ends_statement = [&](size_t at) { return tokens_[at] == ";" || tokens_[at] == "}"; };
        size_t first = random_() % tokens_.size();
        size_t last = std::min(first + (random_() % 2 == 0 ? 0 : random_() % 5), tokens_.size() - 1);
        while (is_statement && first > 0 && !ends_statement(first - 1) && tokens_[first - 1] != "{") --first;
        while (is_statement && last + 1 < tokens_.size() && !ends_statement(last)) ++last;
        return {tokens_[first].begin(), tokens_[last].end()};
    }

    const std::string& text_;
    std::minstd_rand& random_;
    std::vector<std::string_view> tokens_;
};

std::string mutated(const std::string& text, size_t room, std::minstd_rand random) {
    if (random() % 8 == 0) return with_other_bytes(text, room);
    TokenMutator tokens(text, random);
    Source source;
    for (int attempt = 0; attempt < 6; ++attempt) {
        source.text = random() % 3 == 0 ? with_other_bytes(text, room) : tokens.mutated();
        if (parse(source).diagnostics.empty()) break;
    }
    return source.text;
}

}  // namespace
}  // namespace zluda::ptx

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* bytes, size_t size, size_t room, unsigned seed) {
    return zluda::ptx::mutated({bytes, bytes + size}, room, std::minstd_rand(seed))
        .copy(reinterpret_cast<char*>(bytes), room);
}
