// `zluda info PROGRAM`: whether a program's kernels can run here, found without running it.
#pragma once

#include <string>
#include <vector>

namespace zluda::cli {

/// Prints the findings, and returns whether nothing stands in the way.
bool survey_programs(const std::vector<std::string>& paths);

}  // namespace zluda::cli
