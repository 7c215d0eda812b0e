// Whether NVML is initialised, and what its functions share.
#pragma once

#include <string_view>

#include "libraries/nvml/api.h"

namespace zluda::libraries::nvml {

void require_initialized();

/// Initialises the driver too. nvmlInit does not, since programs call it in order to fork afterwards.
void require_driver();

void copy_text(std::string_view text, char* buffer, unsigned size);

}  // namespace zluda::libraries::nvml
