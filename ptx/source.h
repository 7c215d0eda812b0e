// PTX text, places in it, and messages about them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace zluda::ptx {

/// A byte offset in Source::text.
using Location = uint32_t;

struct Position {
    uint32_t line = 1;
    uint32_t column = 1;
};

struct Source {
    /// Says that the text from `offset` on was cut from `position` of the original file.
    struct Excerpt {
        Location offset = 0;
        Position position;
    };

    std::string name;
    std::string text;
    std::vector<Excerpt> excerpts;  ///< Empty for a whole file.
};

/// Turns locations into lines and columns of the original file, each in logarithmic time.
class LineMap {
public:
    explicit LineMap(const Source& source);
    Position position(Location location) const;

private:
    const Source& source_;
    std::vector<Location> line_starts_;
};

struct Diagnostic {
    Location location = 0;
    std::string message;
};

/// For each diagnostic, `file:line:column: error: message`, the line itself and a caret.
std::string render(const Source& source, const std::vector<Diagnostic>& diagnostics);

}  // namespace zluda::ptx
