// `zluda info`: what a CUDA program would find on this machine, and what is wrong.
#include <cstdio>

#include "support/paths.h"
#include "zluda/command.h"

namespace zluda::cli {
namespace {

int show_info() {
    std::printf("zluda-cpp  %s\nlibraries  %s\ncache      %s\n", ZLUDA_VERSION, paths::libraries().c_str(),
                paths::cache().c_str());
    return 0;
}

}  // namespace

Command info_command() {
    return {.name = "info", .summary = "Show the devices, the HIP in use and the cache", .run = show_info};
}

}  // namespace zluda::cli
