// Goes through all kernels of some binaries, on all cores.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "compiler/client/program.h"
#include "zluda/binaries/binary.h"

namespace zluda::cli {

/// What our driver compiles for.
struct Target {
    std::string processor;  ///< With its features, as HIP names it.
    uint32_t capability = 0;
};

/// Starts the driver and asks about the first device. Throws std::runtime_error.
Target target_of_device();

struct KernelTally {
    size_t kernels = 0;
    size_t failed = 0;
    std::map<std::string, size_t> causes;  ///< With no file or line, and how many kernels each has stopped.
};

using KernelVisitor = std::function<void(const compiler::Program& program, const compiler::KernelInfo& kernel)>;

/// `visit` may throw compiler::CompileError. A terminal shows a progress bar. Returns a tally for each binary.
std::vector<KernelTally> visit_kernels(const std::vector<Binary>& binaries, const KernelVisitor& visit);

/// A line for the binary, and beneath it what stands in its way. Returns whether all of it can run.
bool print_binary(const Binary& binary, const KernelTally& tally);

}  // namespace zluda::cli
