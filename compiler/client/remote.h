// Compiles in another process: the host program may carry an LLVM of its own, and must survive a crash of ours.
#pragma once

#include <chrono>
#include <string>

#include "compiler/request.h"

namespace zluda::compiler {

struct RemoteCompiler {
    std::string executable;
    std::chrono::milliseconds time_limit{};  ///< For one request; zero for none.

    /// That of this installation, with ZLUDA_COMPILE_TIMEOUT seconds for a request.
    static RemoteCompiler installed();

    /// Thread-safe, and usable after a fork. Processes start when they are first needed, at most one for each core, and
    /// stay for later requests. Throws CompileError.
    Compiled compile(const Request& request) const;

    /// The ELF build id of the executable, read without starting it. Throws CompileError.
    std::string build_id() const;
};

}  // namespace zluda::compiler
