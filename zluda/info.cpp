// `zluda info`: what a CUDA program would find on this machine, and what is wrong.
#include <unistd.h>

#include <array>
#include <cstdio>
#include <filesystem>
#include <memory>

#include "ext/hip/loader.h"
#include "support/paths.h"
#include "support/text.h"
#include "zluda/binaries/survey.h"
#include "zluda/command.h"
#include "zluda_trace/real_library.h"

namespace zluda::cli {
namespace {

namespace fs = std::filesystem;

void row(const char* label, const std::string& text) {
    std::printf("%-11s%s\n", label, text.c_str());
    std::fflush(stdout);
}

const char* describe(hip::Gpu::State state) {
    switch (state) {
    case hip::Gpu::State::usable: return "in use";
    case hip::Gpu::State::unsupported: return "not supported";
    case hip::Gpu::State::no_permission: return "no permission to open it";
    case hip::Gpu::State::skipped: return "skipped";
    }
    return "";
}

std::string describe_cache() {
    std::string folder = paths::cache();
    if (folder.empty()) return "none, so every run compiles its kernels; set HOME or ZLUDA_CACHE_DIR";
    std::error_code error;
    fs::path existing = fs::absolute(folder);
    while (!fs::exists(existing, error) && existing.has_relative_path()) existing = existing.parent_path();
    if (!fs::is_directory(existing, error) || access(existing.c_str(), W_OK) != 0) {
        return folder + " cannot be written, so every run compiles its kernels; set ZLUDA_CACHE_DIR";
    }
    return folder;
}

/// Starts the driver as a program would.
void show_devices() {
    const trace::RealLibrary library(trace::own_driver_path());
    const trace::Driver driver(library);
    int count = 0;
    ZLUDA_CALL(driver, cuInit, 0U);
    ZLUDA_CALL(driver, cuDeviceGetCount, &count);
    for (CUdevice device = 0; device < count; ++device) {
        const auto attribute = [&](CUdevice_attribute which) {
            int value = 0;
            ZLUDA_CALL(driver, cuDeviceGetAttribute, &value, which, device);
            return value;
        };
        std::array<char, 256> name{};
        size_t bytes = 0;
        ZLUDA_CALL(driver, cuDeviceGetName, name.data(), static_cast<int>(name.size() - 1), device);
        ZLUDA_CALL(driver, cuDeviceTotalMem, &bytes, device);
        row(concat("Device ", device).c_str(),
            concat(name.data(), ", ", bytes >> 20, " MiB, ", attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
                   " multiprocessors, compute capability ", attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
                   ".", attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)));
    }
}

int show_info() {
    const hip::Choice choice = hip::choose();
    row("Version", "zluda-cpp " ZLUDA_VERSION);
    row("Driver", trace::own_driver_path());
    if (!choice.hip_path.empty()) row("HIP", choice.hip_path);
    row("Cache", describe_cache());
    for (const hip::Gpu& gpu : choice.gpus) {
        row("AMD GPU", concat(gpu.processor, " at ", gpu.render_node, ": ", describe(gpu.state)));
    }
    if (const std::string other = trace::find_foreign_library("libcuda.so.1"); !other.empty()) {
        row("Note", concat("a program finds ", other, " unless it runs under zluda, or ", paths::libraries(),
                           " comes first in LD_LIBRARY_PATH"));
    }
    if (!choice.error.empty()) {
        row("Problem", choice.error);
        return 1;
    }
    if (!choice.problem.empty()) row("Problem", choice.problem);
    row("Runs on", choice.software ? "the software GPU, which executes AMD machine code on the CPU" : "AMD hardware");
    show_devices();
    return 0;
}

}  // namespace

Command info_command() {
    auto programs = std::make_shared<std::vector<std::string>>();
    return {
        .name = "info",
        .summary = "Show the devices, HIP and the cache, or whether a program can run",
        .options = {{"PROGRAM", "A program or library, with those that it is linked to, or a folder", programs.get()}},
        .run = [programs] { return programs->empty()            ? show_info()
                                   : survey_programs(*programs) ? 0
                                                                : 1; }};
}

}  // namespace zluda::cli
