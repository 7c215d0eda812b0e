// Texture and surface references: variables of a module that hold an object, which the API's setters replace.
#pragma once

#include <functional>
#include <optional>

#include "compiler/abi/texture.h"
#include "libcuda/object.h"

namespace zluda::driver {

class Context;
class Device;

/// The variable that kernels read, and the descriptor that it points to.
class Binding {
public:
    /// For a reference that belongs to no module.
    Binding() = default;
    Binding(Context& context, CUdeviceptr variable) : context_(&context), variable_(variable) {}

    /// First waits for the context's kernels, which must see what was bound when they were launched.
    void set(const std::function<std::optional<abi::Texture>(const Device&)>& describe);
    void release();

private:
    Context* context_ = nullptr;
    CUdeviceptr variable_ = 0;
    CUdeviceptr object_ = 0;
};

class TextureReference : public ObjectWithHandle<TextureReference, CUtexref> {
public:
    struct State {
        std::optional<CUDA_RESOURCE_DESC> resource;
        CUarray_format format = CU_AD_FORMAT_FLOAT;
        unsigned channels = 1;
        CUDA_TEXTURE_DESC sampler{
            .addressMode = {CU_TR_ADDRESS_MODE_CLAMP, CU_TR_ADDRESS_MODE_CLAMP, CU_TR_ADDRESS_MODE_CLAMP}};
    };

    explicit TextureReference(Binding binding = {}) : binding_(binding) {}
    void retire() override;

    State state() const;
    /// Nothing changes if `edit` throws.
    void change(const std::function<void(State&)>& edit);

private:
    mutable std::mutex mutex_;
    State state_;
    Binding binding_;
};

class SurfaceReference : public ObjectWithHandle<SurfaceReference, CUsurfref> {
public:
    explicit SurfaceReference(Binding binding) : binding_(binding) {}
    void retire() override;

    CUarray array() const { return array_; }
    void bind(CUarray array);

private:
    std::mutex mutex_;
    std::atomic<CUarray> array_ = nullptr;
    Binding binding_;
};

}  // namespace zluda::driver
