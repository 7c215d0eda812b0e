// The launch interface of CUDA 1 to 3, which keeps the block's shape and the parameters in the function.
#include "libcuda/module/module.h"
#include "libcuda/stream/capture.h"

namespace zluda::driver {
namespace {

constexpr size_t kMostLegacyParameterBytes = 4096;

Function::LegacyState& state_of(CUfunction function) { return Function::usable(function).legacy_state(); }

void set_parameter(CUfunction function, int offset, const void* value, size_t size) {
    std::vector<std::byte>& parameters = state_of(function).parameters;
    require(value != nullptr && offset >= 0 && offset + size <= kMostLegacyParameterBytes,
            "the parameter is out of range");
    parameters.resize(std::max(parameters.size(), offset + size));
    std::copy_n(static_cast<const std::byte*>(value), size, parameters.begin() + offset);
}

}  // namespace

void api::cuFuncSetBlockShape(CUfunction function, int x, int y, int z) {
    Function::LegacyState& state = state_of(function);
    require(x > 0 && y > 0 && z > 0, "the block is empty");
    state.block = {static_cast<unsigned>(x), static_cast<unsigned>(y), static_cast<unsigned>(z)};
}

void api::cuFuncSetSharedSize(CUfunction function, unsigned bytes) { state_of(function).shared_bytes = bytes; }

void api::cuParamSetSize(CUfunction function, unsigned bytes) {
    std::vector<std::byte>& parameters = state_of(function).parameters;
    require(bytes <= kMostLegacyParameterBytes, "the parameters exceed 4096 bytes");
    parameters.resize(bytes);
}

void api::cuParamSeti(CUfunction function, int offset, unsigned value) {
    set_parameter(function, offset, &value, sizeof(value));
}

void api::cuParamSetf(CUfunction function, int offset, float value) {
    set_parameter(function, offset, &value, sizeof(value));
}

void api::cuParamSetv(CUfunction function, int offset, void* value, unsigned size) {
    set_parameter(function, offset, value, size);
}

void api::cuLaunchGridAsync(CUfunction handle, int width, int height, CUstream stream_handle) {
    Stream& stream = Stream::from(stream_handle);
    Function& function = Function::in_context(handle, stream.context());
    const Function::LegacyState& state = function.legacy_state();
    enqueue(stream, KernelLaunch{.function = &function,
                                 .grid = {static_cast<unsigned>(width), static_cast<unsigned>(height)},
                                 .block = state.block,
                                 .shared_bytes = state.shared_bytes,
                                 .packed_parameters = state.parameters});
}

void api::cuLaunchGrid(CUfunction function, int width, int height) {
    api::cuLaunchGridAsync(function, width, height, nullptr);
}

void api::cuLaunch(CUfunction function) { api::cuLaunchGrid(function, 1, 1); }

}  // namespace zluda::driver
