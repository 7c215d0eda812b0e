// What a device says of itself: the limits of the compute capability that it presents, within those of the hardware.
#include <string_view>

#include "compiler/request.h"
#include "libcuda/device.h"

namespace zluda::driver {
namespace {

int nvidia_threads_per_multiprocessor() {
    const unsigned capability = compute_capability();
    if (capability == 75) return 1024;
    return (capability >= 86 && capability <= 89) || capability >= 110 ? 1536 : 2048;
}

int hip_attribute(hip::DeviceAttribute key, int ordinal) {
    int value = 0;
    check(hip::DeviceGetAttribute(&value, key, ordinal));
    return value;
}

/// The same on every device. A feature that is not listed is absent, which is 0.
int fixed_attribute(CUdevice_attribute key) {
    switch (key) {
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE: return kWarpSize;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return kMaxThreadsPerBlock;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X: return kMaxThreadsPerBlock;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y: return kMaxThreadsPerBlock;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z: return kMaxBlockDepth;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X: return kMaxGridWidth;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y: return kMaxGridHeightAndDepth;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z: return kMaxGridHeightAndDepth;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: return kDefaultSharedBytesPerBlock;
    case CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK: return compiler::kReservedSharedBytes;
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK: return 65536;
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR: return 65536;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR: return 16;
    case CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY: return 65536;
    case CU_DEVICE_ATTRIBUTE_MAX_PITCH: return kMaxPitch;
    case CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT: return 256;
    case CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT: return 32;
    case CU_DEVICE_ATTRIBUTE_SURFACE_ALIGNMENT: return 256;
    case CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT: return 2;
    case CU_DEVICE_ATTRIBUTE_MEM_SYNC_DOMAIN_COUNT: return 1;
    case CU_DEVICE_ATTRIBUTE_NUMA_ID: return -1;
    case CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID: return 0;
    case CU_DEVICE_ATTRIBUTE_MEMPOOL_SUPPORTED_HANDLE_TYPES: return CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;

    case CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY:
    case CU_DEVICE_ATTRIBUTE_CAN_TEX2D_GATHER:
    case CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS:
    case CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR:
    case CU_DEVICE_ATTRIBUTE_COMPUTE_PREEMPTION_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS:
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS:
    case CU_DEVICE_ATTRIBUTE_GLOBAL_L1_CACHE_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_GPU_OVERLAP:
    case CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_IPC_EVENT_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_LOCAL_L1_CACHE_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY:
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING: return 1;

    // Textures are sampled by generated code, so NVIDIA's limits hold whatever the hardware's.
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH: return 131072;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH: return 1 << 28;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_MIPMAPPED_WIDTH: return 32768;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_WIDTH: return 32768;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_LAYERS: return 2048;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH: return 131072;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT: return 65536;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH: return 131072;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT: return 65000;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH: return 2097120;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_MIPMAPPED_WIDTH: return 32768;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_MIPMAPPED_HEIGHT: return 32768;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_WIDTH: return 32768;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_HEIGHT: return 32768;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_LAYERS: return 2048;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_GATHER_WIDTH: return 32768;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_GATHER_HEIGHT: return 32768;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH: return 16384;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT: return 16384;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH: return 16384;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH_ALTERNATE: return 8192;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT_ALTERNATE: return 8192;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH_ALTERNATE: return 32768;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_WIDTH: return 32768;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_LAYERED_WIDTH: return 32768;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_LAYERED_LAYERS: return 2046;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_WIDTH: return 32768;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_LAYERED_WIDTH: return 32768;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_LAYERED_LAYERS: return 2048;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_WIDTH: return 131072;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_HEIGHT: return 65536;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_WIDTH: return 32768;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_HEIGHT: return 32768;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_LAYERS: return 2048;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_WIDTH: return 16384;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_HEIGHT: return 16384;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_DEPTH: return 16384;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACECUBEMAP_WIDTH: return 32768;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACECUBEMAP_LAYERED_WIDTH: return 32768;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACECUBEMAP_LAYERED_LAYERS: return 2046;
    default: return 0;
    }
}

/// Whether all of the operations that the program asks about exist.
void require_atomic_operations(const CUatomicOperation* operations, unsigned count) {
    require(operations != nullptr && count > 0, "no operation is given");
    for (unsigned index = 0; index < count; ++index) {
        require(static_cast<unsigned>(operations[index]) < CU_ATOMIC_OPERATION_MAX, "an atomic operation is unknown");
    }
}

}  // namespace

int Device::attribute(CUdevice_attribute key) const {
    const hip::DeviceProperties& gpu = properties_;
    switch (key) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return compute_capability() / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return compute_capability() % 10;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return gpu.multiProcessorCount;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR:
        return std::min(gpu.maxThreadsPerMultiProcessor, nvidia_threads_per_multiprocessor());
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR: return gpu.maxSharedMemoryPerMultiProcessor;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
        return gpu.sharedMemPerBlock - compiler::kReservedSharedBytes;
    case CU_DEVICE_ATTRIBUTE_CLOCK_RATE: return gpu.clockRate;
    case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE: return gpu.memoryClockRate;
    case CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH: return gpu.memoryBusWidth;
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: return gpu.l2CacheSize;
    case CU_DEVICE_ATTRIBUTE_INTEGRATED: return gpu.integrated;
    case CU_DEVICE_ATTRIBUTE_ECC_ENABLED: return gpu.ECCEnabled;
    case CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID: return gpu.pciDomainID;
    case CU_DEVICE_ATTRIBUTE_PCI_BUS_ID: return gpu.pciBusID;
    case CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID: return gpu.pciDeviceID;
    case CU_DEVICE_ATTRIBUTE_MULTI_GPU_BOARD_GROUP_ID: return ordinal_;
    case CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH: return gpu.cooperativeLaunch;
    case CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM: return gpu.canUseHostPointerForRegisteredMem;
    case CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO:
        return std::string_view(gpu.gcnArchName).starts_with("gfx9") ? 2 : 32;
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
        return hip_attribute(hip::DeviceAttribute::virtual_memory_management, ordinal_);
    default: return fixed_attribute(key);
    }
}

void api::cuDeviceGetAttribute(int* value, CUdevice_attribute key, CUdevice device) {
    const Device& asked = Device::from(device);
    require(key > 0 && key < CU_DEVICE_ATTRIBUTE_MAX, "the attribute is unknown");
    deref(value) = asked.attribute(key);
}

void api::cuDeviceComputeCapability(int* major, int* minor, CUdevice device) {
    deref(major) = Device::from(device).attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    deref(minor) = Device::from(device).attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

void api::cuDeviceGetProperties(CUdevprop* properties, CUdevice device) {
    const Device& asked = Device::from(device);
    deref(properties) = {.maxThreadsPerBlock = kMaxThreadsPerBlock,
                         .maxThreadsDim = {kMaxThreadsPerBlock, kMaxThreadsPerBlock, kMaxBlockDepth},
                         .maxGridSize = {kMaxGridWidth, kMaxGridHeightAndDepth, kMaxGridHeightAndDepth},
                         .sharedMemPerBlock = kDefaultSharedBytesPerBlock,
                         .totalConstantMemory = asked.attribute(CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY),
                         .SIMDWidth = kWarpSize,
                         .memPitch = kMaxPitch,
                         .regsPerBlock = asked.attribute(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK),
                         .clockRate = asked.attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE),
                         .textureAlign = asked.attribute(CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT)};
}

// NVIDIA offers it only under its Multi-Process Service. Green contexts do the same job.
void api::cuDeviceGetExecAffinitySupport(int* supported, CUexecAffinityType type, CUdevice device) {
    Device::from(device);
    require(type == CU_EXEC_AFFINITY_TYPE_SM_COUNT, "the kind of affinity is unknown");
    deref(supported) = 0;
}

// As on NVIDIA's PCIe cards, no atomic is promised to be atomic for the CPU or another GPU as well.
void api::cuDeviceGetHostAtomicCapabilities(unsigned* capabilities, const CUatomicOperation* operations, unsigned count,
                                            CUdevice device) {
    Device::from(device);
    require_atomic_operations(operations, count);
    std::fill_n(&deref(capabilities), count, 0);
}

void api::cuDeviceGetP2PAtomicCapabilities(unsigned* capabilities, const CUatomicOperation* operations, unsigned count,
                                           CUdevice source, CUdevice target) {
    require(&Device::from(source) != &Device::from(target), CUDA_ERROR_INVALID_DEVICE, "a device is not its own peer");
    require_atomic_operations(operations, count);
    std::fill_n(&deref(capabilities), count, 0);
}

}  // namespace zluda::driver
