#include "zluda_trace/replay/comparison.h"

#include <array>
#include <cmath>
#include <cstdio>

#include "support/text.h"

namespace zluda::trace {
namespace {

constexpr uint64_t kElementsShown = 8;

bool agree(uint64_t recorded_bits, uint64_t replayed_bits, const View& view) {
    if (recorded_bits == replayed_bits) return true;
    if (!view.tolerance) return false;
    const long double recorded = view.type->encoding.decode(recorded_bits);
    const long double replayed = view.type->encoding.decode(replayed_bits);
    if (std::isnan(recorded) && std::isnan(replayed)) return true;
    return std::isfinite(recorded) && std::fabs(replayed - recorded) <= *view.tolerance * (1 + std::fabs(recorded));
}

std::string number(uint64_t bits, const format::Encoding& encoding) {
    // Enough to tell any two values of the type apart.
    const int digits = encoding.is_integer() ? 20 : encoding.bits == 64 ? 17 : encoding.bits == 32 ? 9 : 5;
    std::array<char, 48> text{};
    std::snprintf(text.data(), text.size(), "%.*Lg", digits, encoding.decode(bits));
    return concat(text.data(), " (", Hex{bits}, ")");
}

std::string element(std::string_view bytes, uint64_t index, const format::DataType& type) {
    const auto part = [&](unsigned which) {
        return number(type.pattern_at(bytes, index * type.parts + which), type.encoding);
    };
    return type.parts == 1 ? part(0) : concat("{", part(0), ", ", part(1), "}");
}

}  // namespace

std::string describe_differences(std::string_view recorded, std::string_view replayed, const View& view) {
    if (recorded == replayed) return "";
    const format::DataType& type = *view.type;
    // A last element that is incomplete counts too, filled with zeros.
    const uint64_t count = (recorded.size() * 8 + type.bits() - 1) / type.bits();
    uint64_t differing = 0;
    std::string lines;
    for (uint64_t index = 0; index < count; ++index) {
        bool same = true;
        for (uint64_t at = index * type.parts; at < (index + 1) * type.parts; ++at) {
            same = same && agree(type.pattern_at(recorded, at), type.pattern_at(replayed, at), view);
        }
        if (same || ++differing > kElementsShown) continue;
        lines += concat("    [", index, "] recorded ", element(recorded, index, type), ", replayed ",
                        element(replayed, index, type), "\n");
    }
    if (differing == 0) return "";
    return concat(differing, " of ", count, " ", type.short_name, " elements differ\n", lines,
                  differing > kElementsShown ? "    ...\n" : "");
}

}  // namespace zluda::trace
