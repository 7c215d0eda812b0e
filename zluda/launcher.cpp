#include "zluda/launcher.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "support/paths.h"

namespace zluda::cli {
namespace {

// As in the shell, and in wrappers such as env and timeout.
constexpr int kLauncherFailed = 125;
constexpr int kCannotExecute = 126;
constexpr int kNotFound = 127;

struct Settings {
    std::vector<std::string> program;
    bool check = false;
};

void search_first(const std::string& folder) {
    // An empty entry would stand for the current directory.
    const char* rest = std::getenv("LD_LIBRARY_PATH");
    setenv("LD_LIBRARY_PATH", (rest != nullptr && *rest != '\0' ? folder + ":" + rest : folder).c_str(), 1);
}

int execute(std::vector<std::string> program) {
    std::vector<char*> arguments;
    arguments.reserve(program.size() + 1);
    for (std::string& argument : program) arguments.push_back(argument.data());
    arguments.push_back(nullptr);
    execvp(arguments[0], arguments.data());
    const int cause = errno;
    std::fprintf(stderr, "zluda: error: cannot run %s: %s\n", arguments[0], std::strerror(cause));
    return cause == ENOENT ? kNotFound : kCannotExecute;
}

int launch(const Settings& settings) {
    search_first(paths::libraries());
    if (settings.check) setenv("ZLUDA_SOFTGPU_CHECK", "1", 1);
    return execute(settings.program);
}

}  // namespace

Command launcher_command(std::vector<std::string> program) {
    auto settings = std::make_shared<Settings>(Settings{.program = std::move(program)});
    return {
        .summary = "Runs unmodified CUDA programs on AMD GPUs, or on a software GPU where there is none.",
        .options = {{"--check", "Report bad memory accesses of kernels (on the software GPU)", &settings->check}},
        .run = [settings] { return launch(*settings); },
        .error_status = kLauncherFailed,
    };
}

}  // namespace zluda::cli
