// The life of a compiler process.
#pragma once

#include "compiler/request.h"

namespace zluda::compiler {

/// Answers the requests on standard input, which is a socket. Ends the process as soon as that closes, even in the
/// middle of a request. Returns an exit status only if it cannot begin.
int serve(Compiled (*compile)(const Request&));

}  // namespace zluda::compiler
