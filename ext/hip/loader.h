// Chooses between an AMD GPU and the software GPU, and loads HIP into the process accordingly.
#pragma once

#include <string>

namespace zluda::hip {

struct Library {
    void* handle = nullptr;   ///< Of libamdhip64, for dlsym.
    void* softgpu = nullptr;  ///< Of the software GPU (softgpu/control.h); null on AMD hardware.
    std::string path;
};

/// Obeys ZLUDA_DEVICE. Call it once. Throws std::runtime_error with the cause and the remedy.
Library load();

}  // namespace zluda::hip
