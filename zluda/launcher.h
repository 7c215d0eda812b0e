// `zluda [OPTIONS] -- PROGRAM ARGS...`
#pragma once

#include <string>
#include <vector>

#include "zluda/command.h"

namespace zluda::cli {

inline constexpr const char* kLauncherHelpFooter = R"(Run a CUDA program:
  zluda [OPTIONS] -- PROGRAM [ARGS...]

Environment:
  ZLUDA_DEVICE     auto (the default), amd, soft or soft:ARCH
  ZLUDA_CC         the compute capability to present (8.6)
  ZLUDA_LOG        trace, debug, info, warning, error (the default) or off
  ZLUDA_CACHE_DIR  where compiled kernels are kept
  ZLUDA_LOG_DIR    where each traced run makes its folder
  ZLUDA_CUDA_LIB   the libcuda.so.1 to trace, or to replay on)";

/// Replaces this process with `program`. Returns only if that fails, with the status that a shell would give.
int execute(std::vector<std::string> program);

/// Running it replaces this process with `program`, so the exit status, signals and streams are the program's own.
Command launcher_command(std::vector<std::string> program);

}  // namespace zluda::cli
