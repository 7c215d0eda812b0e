// `zluda verify`: runs the conformance suites that come with the installation.
#include <memory>

#include "support/paths.h"
#include "zluda/command.h"
#include "zluda/launcher.h"

namespace zluda::cli {
namespace {

struct Settings {
    std::string report = "zluda-verify.md";
    std::string suite;
    std::string filter;
};

int verify(const Settings& settings) {
    std::vector<std::string> command = {"python3", paths::prefix() + "/share/zluda/tests/verify.py",
                                        "--zluda=" + paths::prefix() + "/bin/zluda", "--report=" + settings.report,
                                        "--filter=" + settings.filter};
    for (const std::string suite : {"ptx", "driver"}) {
        if (settings.suite.empty() || settings.suite == suite) command.push_back("--suite=" + suite);
    }
    return execute(command);
}

}  // namespace

Command verify_command() {
    auto settings = std::make_shared<Settings>();
    return {.name = "verify",
            .summary = "Check this GPU against results recorded on NVIDIA hardware",
            .options = {{"--report", "Where the report goes (zluda-verify.md)", &settings->report},
                        {"--suite", "Only this suite", &settings->suite, false, {"ptx", "driver"}},
                        {"--filter", "Only the cases that match this regular expression", &settings->filter}},
            .run = [settings] { return verify(*settings); }};
}

}  // namespace zluda::cli
