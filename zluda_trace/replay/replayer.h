// Runs dumped launches on a driver, each from its own recorded inputs.
#pragma once

#include <string>
#include <vector>

#include "zluda_trace/real_library.h"
#include "zluda_trace/replay/comparison.h"
#include "zluda_trace/replay/dump.h"

namespace zluda::trace {

struct Verdict {
    /// A launch is skipped if there is nothing to compare it with, or no way to run it.
    enum class Kind : uint8_t { matches, differs, skipped };

    Kind kind = Kind::matches;
    std::string detail;  ///< Whole lines.
};

/// Throws DriverError for what is not the kernel's doing, and DumpError.
class Replayer {
public:
    /// Takes the primary context of the first device.
    explicit Replayer(const Driver& driver);

    Verdict replay(const Dump& dump, const View& view);

    /// A kernel has faulted, after which a context runs nothing more.
    bool context_is_lost() const { return ZLUDA_TRY(driver_, cuCtxSynchronize) != CUDA_SUCCESS; }

private:
    CUmodule load(const Dump& dump);

    Driver driver_;
    /// Most launches share their module with the one before.
    std::vector<std::string> loaded_ptx_;
    CUmodule loaded_ = nullptr;
};

}  // namespace zluda::trace
