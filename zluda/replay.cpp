// `zluda replay FOLDER`: runs dumped launches again, and reports the first that gives other results.
#include <cmath>
#include <cstdio>
#include <memory>

#include "support/environment.h"
#include "support/text.h"
#include "zluda/command.h"
#include "zluda_trace/replay/replayer.h"

namespace zluda::cli {
namespace {

using trace::Verdict;

// As in diff.
constexpr int kDifferent = 1;
constexpr int kTrouble = 2;

struct Settings {
    std::string folder;
    std::string type = "f32";
    double tolerance = NAN;
    bool nvidia = false;
    bool keep_going = false;
};

trace::View view_for(const Settings& settings) {
    trace::View view{format::find_data_type(settings.type)};
    if (view.type == nullptr) {
        std::string names;
        for (const format::DataType& type : format::data_types()) names += concat(" ", type.short_name);
        throw std::invalid_argument(concat("there is no type '", settings.type, "'; choose from", names));
    }
    if (settings.tolerance < 0) throw std::invalid_argument("the tolerance cannot be negative");
    if (!std::isnan(settings.tolerance)) view.tolerance = settings.tolerance;
    return view;
}

std::string driver_path(const Settings& settings) {
    if (std::string chosen = variable("ZLUDA_CUDA_LIB"); !chosen.empty()) return chosen;
    return settings.nvidia ? trace::nvidia_driver_path() : trace::own_driver_path();
}

void print(const std::string& text) {
    std::fputs(text.c_str(), stdout);
    std::fflush(stdout);
}

const char* word_for(Verdict::Kind kind) {
    return kind == Verdict::Kind::matches ? "matches" : kind == Verdict::Kind::skipped ? "skipped" : "DIFFERS";
}

int replay(const Settings& settings) {
    const trace::View view = view_for(settings);
    const std::vector<trace::Dump> dumps = trace::find_dumps(settings.folder);
    const trace::RealLibrary library(driver_path(settings));
    const trace::Driver driver(library);
    trace::Replayer replayer(driver);
    print(concat("recorded on ", dumps[0].record.device, "; replaying on ", driver.device_name(), "\n"));

    size_t matching = 0, differing = 0, skipped = 0;
    for (const trace::Dump& dump : dumps) {
        const Verdict verdict = replayer.replay(dump, view);
        print(concat("launch ", dump.record.number, " ", word_for(verdict.kind), ": ",
                     trace::demangled(dump.record.kernel), "\n", verdict.detail));
        const bool differs = verdict.kind == Verdict::Kind::differs;
        ++(differs ? differing : verdict.kind == Verdict::Kind::matches ? matching : skipped);
        if (differs) print(concat("  its PTX is in ", dump.folder, "\n"));
        if ((differs && !settings.keep_going) || replayer.context_is_lost()) break;
    }

    const size_t left = dumps.size() - matching - differing - skipped;
    print(concat(matching, " matched, ", differing, " differed, ", skipped, " skipped",
                 left > 0 ? concat(", ", left, " not run") : "", "\n"));
    if (matching + differing == 0) throw std::runtime_error("no launch could be compared");
    return differing > 0 ? kDifferent : 0;
}

}  // namespace

Command replay_command() {
    auto settings = std::make_shared<Settings>();
    return {
        .name = "replay",
        .summary = "Run dumped launches again, and report the first whose results differ",
        .options =
            {
                {"FOLDER", "A run's folder, or one launch's folder in it", &settings->folder, true},
                {"--type", "View memory as this type: f32 (the default), f16, s32, e4m3, CUDA_C_64F...",
                 &settings->type},
                {"--tolerance", "Accept differences up to this times (1 + |recorded|)", &settings->tolerance},
                {"--nvidia", "Replay on NVIDIA's driver", &settings->nvidia},
                {"--keep-going", "Go on after a launch whose results differ", &settings->keep_going},
            },
        .run = [settings] { return replay(*settings); },
        .error_status = kTrouble,
    };
}

}  // namespace zluda::cli
