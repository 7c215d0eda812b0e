// Texture and surface objects: linear, pitched, 2D and 3D; filtering, address modes and formats.
#include "check.h"

constexpr int W = 32, H = 16, D = 4;

__global__ void fetch_linear(cudaTextureObject_t t, float* out) {
    float4 v = tex1Dfetch<float4>(t, threadIdx.x);
    float* o = out + threadIdx.x * 4;
    o[0] = v.x, o[1] = v.y, o[2] = v.z, o[3] = v.w;
}
__global__ void sample_2d(cudaTextureObject_t t, float2 shift, float2 scale, float* out) {
    out[threadIdx.y * W + threadIdx.x] =
        tex2D<float>(t, (threadIdx.x + shift.x) * scale.x, (threadIdx.y + shift.y) * scale.y);
}
__global__ void sample_3d(cudaTextureObject_t t, int* out) {
    out[(blockIdx.x * H + threadIdx.y) * W + threadIdx.x] =
        tex3D<short>(t, threadIdx.x + 0.5f, threadIdx.y + 0.5f, blockIdx.x + 0.5f);
}
__global__ void mirror(cudaSurfaceObject_t from, cudaSurfaceObject_t to) {
    int x = threadIdx.x, y = threadIdx.y;
    surf2Dwrite(2 * surf2Dread<float>(from, x * 4, y), to, (W - 1 - x) * 4, y);
}

cudaResourceDesc resource_of(cudaArray_t array) {
    cudaResourceDesc r{};
    r.resType = cudaResourceTypeArray, r.res.array.array = array;
    return r;
}
cudaTextureObject_t make_texture(cudaResourceDesc r, cudaTextureAddressMode mode, bool linear = false,
                                 bool normalized = false, cudaTextureReadMode read = cudaReadModeElementType) {
    cudaTextureDesc d{};
    d.addressMode[0] = d.addressMode[1] = d.addressMode[2] = mode;
    d.filterMode = linear ? cudaFilterModeLinear : cudaFilterModePoint, d.normalizedCoords = normalized,
    d.readMode = read;
    cudaTextureObject_t t;
    CUDA(cudaCreateTextureObject(&t, &r, &d, nullptr));
    return t;
}

int main() {
    auto bytes = random_ints<unsigned char>(W * H, 0, 256);
    Device<unsigned char> dbytes(bytes);
    Device<float> out(W * H);
    std::vector<float> want(W * H);
    cudaResourceDesc linear{};
    linear.resType = cudaResourceTypeLinear;
    linear.res.linear = {dbytes.p, cudaCreateChannelDesc<uchar4>(), bytes.size()};
    fetch_linear<<<1, W * H / 4>>>(
        make_texture(linear, cudaAddressModeClamp, false, false, cudaReadModeNormalizedFloat), out.p);
    for (int i = 0; i < W * H; ++i) want[i] = bytes[i] / 255.0f;
    near("normalised bytes", out.get(), want, 1e-5);

    auto image = random_reals<float>(W * H, 0, 1);
    auto format = cudaCreateChannelDesc<float>();
    cudaArray_t source, target, volume;
    CUDA(cudaMallocArray(&source, &format, W, H, cudaArraySurfaceLoadStore));
    CUDA(cudaMallocArray(&target, &format, W, H, cudaArraySurfaceLoadStore));
    CUDA(cudaMemcpy2DToArray(source, 0, 0, image.data(), W * 4, W * 4, H, cudaMemcpyHostToDevice));
    auto from = resource_of(source), to = resource_of(target);
    auto at = [&](int x, int y) { return image[std::clamp(y, 0, H - 1) * W + std::clamp(x, 0, W - 1)]; };
    auto sample = [&](const char* what, cudaTextureObject_t t, float2 shift, float2 scale, auto expected) {
        sample_2d<<<1, dim3(W, H)>>>(t, shift, scale, out.p);
        for (int i = 0; i < W * H; ++i) want[i] = expected(i % W, i / W);
        near(what, out.get(), want, 1e-5);
        CUDA(cudaDestroyTextureObject(t));
    };
    sample("bilinear, clamp", make_texture(from, cudaAddressModeClamp, true), {0.75f, 1}, {1, 1}, [&](int x, int y) {
        return 0.375f * (at(x, y) + at(x, y + 1)) + 0.125f * (at(x + 1, y) + at(x + 1, y + 1));
    });
    sample("wrap", make_texture(from, cudaAddressModeWrap, false, true), {5.5f, -2.5f}, {1.f / W, 1.f / H},
           [&](int x, int y) { return at((x + 5) % W, (y + H - 3) % H); });

    cudaResourceDesc pitched{};
    pitched.resType = cudaResourceTypePitch2D;
    auto& p = pitched.res.pitch2D;
    p.desc = format, p.width = W, p.height = H;
    CUDA(cudaMallocPitch(&p.devPtr, &p.pitchInBytes, W * 4, H));
    CUDA(cudaMemcpy2D(p.devPtr, p.pitchInBytes, image.data(), W * 4, W * 4, H, cudaMemcpyHostToDevice));
    sample("pitched, border", make_texture(pitched, cudaAddressModeBorder), {-1.5f, 0.5f}, {1, 1},
           [&](int x, int y) { return x < 2 ? 0 : at(x - 2, y); });

    cudaSurfaceObject_t reader, writer;
    CUDA(cudaCreateSurfaceObject(&reader, &from));
    CUDA(cudaCreateSurfaceObject(&writer, &to));
    mirror<<<1, dim3(W, H)>>>(reader, writer);
    sample("surface, then texture", make_texture(to, cudaAddressModeClamp), {0.5f, 0.5f}, {1, 1},
           [&](int x, int y) { return 2 * at(W - 1 - x, y); });
    CUDA(cudaMemcpy2DFromArray(image.data(), W * 4, target, 0, 0, W * 4, H, cudaMemcpyDeviceToHost));
    same("surface, then copy", image, want);

    auto voxels = random_ints<short>(W * H * D, -30000, 30000);
    auto short_format = cudaCreateChannelDesc<short>();
    CUDA(cudaMalloc3DArray(&volume, &short_format, {W, H, D}));
    cudaMemcpy3DParms copy{};
    copy.srcPtr = {voxels.data(), W * 2, W, H}, copy.dstArray = volume, copy.extent = {W, H, D},
    copy.kind = cudaMemcpyHostToDevice;
    CUDA(cudaMemcpy3D(&copy));
    Device<int> read(voxels.size());
    sample_3d<<<D, dim3(W, H)>>>(make_texture(resource_of(volume), cudaAddressModeClamp), read.p);
    same("3D", read.get(), std::vector<int>(voxels.begin(), voxels.end()));
    for (auto surface : {reader, writer}) CUDA(cudaDestroySurfaceObject(surface));
    CUDA(cudaFreeArray(source));
    return finish();
}
