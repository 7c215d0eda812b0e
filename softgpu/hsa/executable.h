// Executables: the sets of code objects that HIP loads and unloads together.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "softgpu/hsa/code_object.h"

namespace zluda::softgpu {

struct Kernel {
    std::shared_ptr<const CodeObject> code_object;  ///< Keeps the code loaded while it runs.
    std::string_view name;
};

std::optional<Kernel> find_kernel(uint64_t descriptor_address);

hsa_status_t query_host_address(const void* device_address, const void** host_address);

}  // namespace zluda::softgpu
