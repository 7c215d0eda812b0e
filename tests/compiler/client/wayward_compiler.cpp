// A compiler process that misbehaves on request, as the real one cannot be made to. The kernel's name says how.
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "compiler/server/serve.h"

namespace zluda::compiler {
namespace {

Compiled obey(const Request& request) {
    const std::string& order = request.kernels.at(0);
    if (order == "reject") throw CompileError(CompileError::Kind::unsupported_ptx, "not this one");
    if (order == "crash") {
        std::fputs("LLVM ERROR: out of luck\n", stderr);
        raise(SIGKILL);
    }
    const bool kills = order.starts_with("kill ");
    if (kills) kill(std::stoi(order.substr(order.find(' '))), SIGKILL);
    if (kills || order == "hang") pause();
    return {.image = order == "pid" ? std::to_string(getpid()) : order};
}

}  // namespace
}  // namespace zluda::compiler

int main() { return zluda::compiler::serve(zluda::compiler::obey); }
