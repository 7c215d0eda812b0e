// Compares a buffer with its recording, element by element.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "format/data_types.h"

namespace zluda::trace {

struct View {
    const format::DataType* type = nullptr;
    /// Numbers agree within tolerance * (1 + |recorded|), and any NaN with any other. Without it, only the same bits
    /// do.
    std::optional<double> tolerance;
};

/// Empty if the two agree. Otherwise a count, and then a line for each of the first elements that differ.
std::string describe_differences(std::string_view recorded, std::string_view replayed, const View& view);

}  // namespace zluda::trace
