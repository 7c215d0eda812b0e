#include "ext/hip/loader.h"

#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "ext/hip/pinned.h"
#include "softgpu/control.h"
#include "support/environment.h"
#include "support/log.h"
#include "support/paths.h"

namespace zluda::hip {
namespace {

constexpr std::array<const char*, 2> kHipNames{"libamdhip64.so.7", "libamdhip64.so.6"};
constexpr const char* kHsaName = "libhsa-runtime64.so.1";

/// HIP's default is 4, and streams that share a queue wait for each other. Hardware has only about two dozen queues.
constexpr const char* kHardwareQueues = "16";
constexpr const char* kSoftwareQueues = "256";

using Variables = std::vector<std::pair<std::string, std::string>>;

bool exists(const std::string& path) { return access(path.c_str(), R_OK) == 0; }

/// Supplies the variables that are not set, for as long as it lives. Unlike setenv, it frees nothing that another
/// thread may be reading, and leaves nothing for child processes to inherit.
class TemporaryDefaults {
public:
    explicit TemporaryDefaults(const Variables& defaults) : original_(environ) {
        // Never freed: another thread may be walking them. HIP is loaded once, so there is only this set.
        static auto& entries = *new std::vector<char*>;
        for (char** entry = original_; entry != nullptr && *entry != nullptr; ++entry) entries.push_back(*entry);
        for (const auto& [name, value] : defaults) {
            if (std::getenv(name.c_str()) != nullptr) continue;
            entries.push_back(strdup(concat(name, '=', value).c_str()));
            added_.push_back(name);
        }
        entries.push_back(nullptr);
        environ = extended_ = entries.data();
    }
    TemporaryDefaults(const TemporaryDefaults&) = delete;

    ~TemporaryDefaults() {
        if (environ == extended_) {
            environ = original_;
            return;
        }
        // Somebody has set a variable meanwhile.
        for (const std::string& name : added_) unsetenv(name.c_str());
    }

private:
    char** original_;
    char** extended_ = nullptr;
    std::vector<std::string> added_;
};

std::string find_system_hip(const std::string& root) {
    std::vector<std::string> folders;
    const std::string search_path = variable("LD_LIBRARY_PATH");
    for (size_t begin = 0; begin < search_path.size(); begin += folders.back().size() + 1) {
        folders.push_back(search_path.substr(begin, search_path.find(':', begin) - begin));
    }
    if (const std::string rocm = variable("ROCM_PATH"); !rocm.empty()) folders.push_back(rocm + "/lib");
    for (const char* folder : {"/opt/rocm/lib", "/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/lib"}) {
        folders.push_back(root + folder);
    }
    for (const std::string& folder : folders) {
        for (const char* name : kHipNames) {
            if (std::string path = concat(folder, '/', name); exists(path)) return path;
        }
    }
    return "";
}

/// ROCm numbers the GPUs that it can open. Empty if all of them are to be used.
std::string visible_devices(const std::vector<Gpu>& gpus) {
    std::string list;
    bool hides_one = false;
    int number = 0;
    for (const Gpu& gpu : gpus) {
        if (access(gpu.render_node.c_str(), R_OK | W_OK) != 0) continue;
        if (gpu.state == Gpu::State::usable) list += concat(list.empty() ? "" : ",", number);
        hides_one |= gpu.state != Gpu::State::usable;
        ++number;
    }
    return hides_one ? list : "";
}

void* open_software_gpu() {
    void* softgpu = dlopen(kHsaName, RTLD_NOW | RTLD_NOLOAD);
    if (softgpu == nullptr) softgpu = open_library(concat(paths::libraries(), "/softgpu/", kHsaName));
    const auto start = reinterpret_cast<decltype(&softgpu_start)>(dlsym(softgpu, "softgpu_start"));
    if (start == nullptr) {
        throw std::runtime_error("the program has loaded ROCm, which rules out the software GPU; use an AMD GPU");
    }
    if (const char* reason = start()) {
        throw std::runtime_error(concat("the software GPU cannot start: ", reason, "; check ZLUDA_DEVICE"));
    }
    return softgpu;
}

void* open_hip(const Choice& choice) {
    for (const char* name : kHipNames) {
        if (void* loaded = dlopen(name, RTLD_NOW | RTLD_NOLOAD)) return loaded;
    }
    try {
        return choice.pinned_hip ? open_pinned_hip() : open_library(choice.hip_path);
    } catch (const std::exception& error) {
        throw std::runtime_error(concat("cannot load AMD's HIP runtime: ", error.what(), "; install it again"));
    }
}

}  // namespace

Choice choose(const std::string& root) {
    const std::string wanted = variable("ZLUDA_DEVICE");
    Choice choice{.software = wanted == "soft" || wanted.starts_with("soft:")};
    if (!choice.software) {
        if (!wanted.empty() && wanted != "auto" && wanted != "amd") {
            return {.error = concat("ZLUDA_DEVICE is '", wanted, "'; set it to auto, amd, soft or soft:PROCESSOR,...")};
        }
        const Hardware hardware = survey_hardware(root);
        choice.gpus = hardware.gpus;
        choice.problem = hardware.problem;
        if (wanted == "amd" && !hardware.is_usable()) {
            choice.error = !hardware.problem.empty()
                               ? hardware.problem
                               : "there is no supported AMD GPU; unset ZLUDA_DEVICE to use the software GPU";
            return choice;
        }
        choice.software = !hardware.is_usable();
    }

    if (!choice.software) choice.hip_path = find_system_hip(root);
    choice.pinned_hip = choice.hip_path.empty() && exists(pinned_hip_path());
    if (choice.pinned_hip) choice.hip_path = pinned_hip_path();
    if (choice.hip_path.empty()) {
        choice.error = choice.software ? concat("AMD's HIP runtime is missing (", pinned_hip_path(),
                                                "); `xtask/xtask build` installs it")
                                       : "AMD's HIP runtime is missing; install ROCm 6 or 7, or set ROCM_PATH to it";
    }
    return choice;
}

Library load() {
    const Choice choice = choose();
    if (!choice.error.empty()) throw std::runtime_error(choice.error);
    if (!choice.problem.empty()) log::error(choice.problem, ". Using the software GPU (ZLUDA_DEVICE=soft hides this).");

    Library library{.softgpu = choice.software ? open_software_gpu() : nullptr, .path = choice.hip_path};
    library.handle = open_hip(choice);
    const auto init = reinterpret_cast<int (*)(unsigned)>(dlsym(library.handle, "hipInit"));
    if (init == nullptr) throw std::runtime_error(concat(library.path, " is not AMD's HIP runtime; install it again"));

    // HIP and ROCm read their settings once, in the first call.
    Variables defaults{{"GPU_MAX_HW_QUEUES", choice.software ? kSoftwareQueues : kHardwareQueues}};
    if (const std::string visible = visible_devices(choice.gpus); !visible.empty()) {
        defaults.emplace_back("ROCR_VISIBLE_DEVICES", visible);
    }
    const TemporaryDefaults settings(defaults);
    init(0);
    return library;
}

}  // namespace zluda::hip
