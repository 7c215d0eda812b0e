// Allocation, copies, fills, host and managed memory, and pointer attributes.
#include <cstring>
#include <numeric>
#include <random>

#include "tests/libcuda/fixture.h"

namespace zluda::test {
namespace {

using Memory = DriverTest;
using Bytes = std::vector<uint8_t>;

constexpr size_t kPage = 4096;
constexpr CUmemLocation kDevice0{CU_MEM_LOCATION_TYPE_DEVICE, 0};
constexpr CUmemLocation kHost{CU_MEM_LOCATION_TYPE_HOST, 0};

Bytes read_bytes(CUdeviceptr address, size_t size) {
    Bytes bytes(size);
    OK(cuMemcpy(address_of(bytes.data()), address, size));
    return bytes;
}

int range_attribute(CUmem_range_attribute key, CUdeviceptr address, size_t size) {
    int value = 99;
    OK(cuMemRangeGetAttribute(&value, sizeof(value), key, address, size));
    return value;
}

uint64_t pointer_attribute(CUpointer_attribute key, CUdeviceptr address) {
    uint64_t value = 0;
    OK(cuPointerGetAttribute(&value, key, address));
    return value;
}

TEST_F(Memory, AllocationsAreKnownUntilFreed) {
    CUdeviceptr memory = 0;
    size_t pitch = 0;
    OK(cuMemAllocPitch(&memory, &pitch, 700, 3, 4));
    EXPECT_EQ(pitch, 1024);
    CUdeviceptr base = 0;
    size_t size = 0;
    OK(cuMemGetAddressRange(&base, &size, memory + 2000));
    EXPECT_EQ(base, memory);
    EXPECT_EQ(size, 3 * pitch);
    FAILS(INVALID_VALUE, cuMemFree(memory + 1));
    OK(cuMemFree(memory));
    FAILS(INVALID_VALUE, cuMemFree(memory));
    FAILS(INVALID_VALUE, cuMemcpyDtoH(&size, memory, 4));
    FAILS(INVALID_VALUE, cuMemcpyDtoD(device_words({0}), 0x1000, 4));
}

TEST_F(Memory, LinearCopiesGoInEveryDirection) {
    const CUdeviceptr first = device_words({1, 2, 0, 0, 0, 0, 0, 0});
    uint32_t* const pinned = pinned_words({3, 0});
    const CUstream stream = new_stream();
    OK(cuMemcpyHtoDAsync(first + 8, pinned, 4, stream));
    OK(cuMemcpyDtoDAsync(first + 12, first, 4, stream));
    OK(cuMemcpyDtoHAsync(pinned + 1, first + 4, 4, stream));
    OK(cuMemcpyAsync(first + 16, address_of(pinned + 1), 4, stream));
    OK(cuMemcpyDtoD(first + 20, first + 8, 4));
    OK(cuMemcpyPeer(first + 24, context_, first, context_, 4));
    OK(cuMemcpyPeerAsync(first + 28, context_, first + 4, context_, 4, stream));
    EXPECT_EQ(read_words(first, 8), (Words{1, 2, 3, 1, 2, 3, 1, 2}));
}

TEST_F(Memory, ASmallPageableUploadDoesNotWaitForItsStream) {
    const CUdeviceptr target = device_words({0, 0, 0});
    const CUstream stream = new_stream();
    {
        const Held held(stream);
        for (uint32_t value = 1; value <= 3; ++value)
            OK(cuMemcpyHtoDAsync(target + 4 * (value - 1), &value, 4, stream));
    }
    EXPECT_EQ(read_words(target, 3), (Words{1, 2, 3}));
}

// Shapes are small, so that rows and planes are often contiguous, which the driver merges.
TEST_F(Memory, RandomBoxesArriveWhereTheyShould) {
    constexpr size_t kWords = 256;
    Words ramp(kWords);
    std::iota(ramp.begin(), ramp.end(), 0x01020304);
    Words pageable(kWords);
    const CUdeviceptr sources[] = {address_of(ramp.data()), address_of(pinned_words(ramp)), device_words(ramp),
                                   address_of(managed_words(ramp))};
    const CUdeviceptr targets[] = {address_of(pageable.data()), address_of(pinned_words(ramp)), device_words(ramp),
                                   address_of(managed_words(ramp))};
    const CUstream stream = new_stream();
    std::mt19937 random(1);
    const auto below = [&](size_t limit) { return random() % limit; };

    for (int round = 0; round < 160; ++round) {
        CUDA_MEMCPY3D copy{.srcXInBytes = below(2),
                           .srcY = below(2),
                           .srcZ = below(2),
                           .srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                           .srcDevice = sources[round % 4],
                           .dstXInBytes = below(2),
                           .dstY = below(2),
                           .dstZ = below(2),
                           .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                           .dstDevice = targets[round / 4 % 4],
                           .WidthInBytes = 1 + below(9),
                           .Height = 1 + below(3),
                           .Depth = 1 + below(3)};
        copy.srcPitch = copy.srcXInBytes + copy.WidthInBytes + below(2);
        copy.dstPitch = copy.dstXInBytes + copy.WidthInBytes + below(2);
        copy.srcHeight = copy.srcY + copy.Height + below(2);
        copy.dstHeight = copy.dstY + copy.Height + below(2);

        Bytes expected(4 * kWords);
        OK(cuMemcpy(copy.dstDevice, address_of(expected.data()), expected.size()));
        for (size_t z = 0; z < copy.Depth; ++z) {
            for (size_t y = 0; y < copy.Height; ++y) {
                const size_t from =
                    ((copy.srcZ + z) * copy.srcHeight + copy.srcY + y) * copy.srcPitch + copy.srcXInBytes;
                const size_t to = ((copy.dstZ + z) * copy.dstHeight + copy.dstY + y) * copy.dstPitch + copy.dstXInBytes;
                std::memcpy(&expected[to], reinterpret_cast<const char*>(ramp.data()) + from, copy.WidthInBytes);
            }
        }
        OK(below(2) == 0 ? cuMemcpy3D(&copy) : cuMemcpy3DAsync(&copy, stream));
        OK(cuCtxSynchronize());
        ASSERT_EQ(read_bytes(copy.dstDevice, expected.size()), expected) << "round " << round;
    }
}

TEST_F(Memory, RectanglesAndPeerBoxesCopyColumns) {
    const CUdeviceptr source = device_words({1, 2, 3, 4});
    const CUdeviceptr target = device_words(Words(10));
    CUDA_MEMCPY2D flat{.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                       .srcDevice = source,
                       .srcPitch = 8,
                       .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                       .dstDevice = target,
                       .dstPitch = 20,
                       .WidthInBytes = 4,
                       .Height = 2};
    OK(cuMemcpy2DUnaligned(&flat));
    flat.srcXInBytes = flat.dstXInBytes = 4;
    OK(cuMemcpy2D(&flat));
    flat.dstXInBytes = 8;
    OK(cuMemcpy2DAsync(&flat, nullptr));
    CUDA_MEMCPY3D_PEER box{.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                           .srcDevice = source,
                           .srcContext = context_,
                           .srcPitch = 8,
                           .srcHeight = 1,
                           .dstXInBytes = 12,
                           .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                           .dstDevice = target,
                           .dstContext = context_,
                           .dstPitch = 20,
                           .dstHeight = 1,
                           .WidthInBytes = 4,
                           .Height = 1,
                           .Depth = 2};
    OK(cuMemcpy3DPeer(&box));
    box.dstXInBytes = 16;
    OK(cuMemcpy3DPeerAsync(&box, nullptr));
    EXPECT_EQ(read_words(target, 10), (Words{1, 2, 2, 1, 1, 3, 4, 4, 3, 3}));
}

TEST_F(Memory, BatchesCopyEveryItem) {
    const CUdeviceptr target = device_words(Words(6));
    const uint32_t pageable = 7;
    CUdeviceptr targets[] = {target, target + 4};
    CUdeviceptr sources[] = {device_words({5}), address_of(&pageable)};
    size_t sizes[] = {4, 4};
    CUmemcpyAttributes attributes[] = {{CU_MEMCPY_SRC_ACCESS_ORDER_STREAM},
                                       {CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL}};
    size_t firsts[] = {0, 1};
    const CUstream stream = new_stream();
    OK(cuMemcpyBatchAsync(targets, sources, sizes, 2, attributes, firsts, 2, stream));

    CUDA_MEMCPY3D_BATCH_OP box{.extent = {4, 2, 1}, .srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    box.src = {CU_MEMCPY_OPERAND_TYPE_POINTER, {{device_words({8, 9}), 0, 0}}};
    box.dst = {CU_MEMCPY_OPERAND_TYPE_POINTER, {{target + 8, 12, 0}}};
    OK(cuMemcpy3DBatchAsync(1, &box, 0, stream));
    EXPECT_EQ(read_words(target, 6), (Words{5, 7, 8, 0, 0, 9}));
}

TEST_F(Memory, EveryFillWritesItsBytesAndNoOthers) {
    constexpr size_t kPitch = 44;
    constexpr size_t kSize = 8 * kPitch;
    const CUdeviceptr memory = device_words(Words(kSize / 4));
    const CUstream stream = new_stream();
    const auto check = [&](CUresult result, size_t element, uint32_t value, size_t rows) {
        OK(result);
        Bytes expected(kSize);
        for (size_t index = 0; index < 5 * rows; ++index) {
            std::memcpy(&expected[element + index / 5 * kPitch + index % 5 * element], &value, element);
        }
        EXPECT_EQ(read_bytes(memory, kSize), expected) << element << " bytes, " << rows << " rows";
        OK(cuMemsetD32(memory, 0, kSize / 4));
    };
    check(cuMemsetD8(memory + 1, 0x12, 5), 1, 0x12, 1);
    check(cuMemsetD16(memory + 2, 0x1234, 5), 2, 0x1234, 1);
    check(cuMemsetD32(memory + 4, 0x12345678, 5), 4, 0x12345678, 1);
    check(cuMemsetD8Async(memory + 1, 0x12, 5, stream), 1, 0x12, 1);
    check(cuMemsetD16Async(memory + 2, 0x1234, 5, stream), 2, 0x1234, 1);
    check(cuMemsetD32Async(memory + 4, 0x12345678, 5, stream), 4, 0x12345678, 1);
    check(cuMemsetD2D8(memory + 1, kPitch, 0x12, 5, 7), 1, 0x12, 7);
    check(cuMemsetD2D16(memory + 2, kPitch, 0x1234, 5, 7), 2, 0x1234, 7);
    check(cuMemsetD2D32(memory + 4, kPitch, 0x12345678, 5, 8), 4, 0x12345678, 8);
    check(cuMemsetD2D8Async(memory + 1, kPitch, 0x12, 5, 2, stream), 1, 0x12, 2);
    check(cuMemsetD2D16Async(memory + 2, kPitch, 0x7777, 5, 3, stream), 2, 0x7777, 3);
    check(cuMemsetD2D32Async(memory + 4, kPitch, 0x80000001, 5, 5, stream), 4, 0x80000001, 5);
}

TEST_F(Memory, KernelsReachPinnedAndRegisteredMemory) {
    const CUfunction count = basic_kernel("count");
    void* pinned = nullptr;
    OK(cuMemHostAlloc(&pinned, 8, CU_MEMHOSTALLOC_WRITECOMBINED));
    unsigned flags = 0;
    OK(cuMemHostGetFlags(&flags, pinned));
    EXPECT_EQ(flags & ~CU_MEMHOSTALLOC_PORTABLE, CU_MEMHOSTALLOC_WRITECOMBINED | CU_MEMHOSTALLOC_DEVICEMAP);
    Words registered(100);
    OK(cuMemHostRegister(registered.data(), 400, CU_MEMHOSTREGISTER_DEVICEMAP));
    FAILS(HOST_MEMORY_ALREADY_REGISTERED, cuMemHostRegister(&registered[99], 4, 0));

    for (uint32_t* word : {static_cast<uint32_t*>(pinned) + 1, &registered[50]}) {
        *word = 1;
        CUdeviceptr address = 0;
        OK(cuMemHostGetDevicePointer(&address, word, 0));
        OK(launch(count, address, 2, nullptr, {.block = 40}));
        OK(cuCtxSynchronize());
        EXPECT_EQ(*word, 81);
    }
    OK(cuMemHostUnregister(registered.data()));
    FAILS(HOST_MEMORY_NOT_REGISTERED, cuMemHostUnregister(registered.data()));
    OK(cuMemFreeHost(pinned));
    FAILS(INVALID_VALUE, cuMemHostGetFlags(&flags, pinned));
}

TEST_F(Memory, AdviceHoldsForThePagesThatGotIt) {
    const CUdeviceptr memory = address_of(managed_words(Words(kPage)));
    OK(cuMemAdvise(memory + kPage, 2 * kPage, CU_MEM_ADVISE_SET_READ_MOSTLY, kDevice0));
    OK(cuMemAdvise(memory, 2 * kPage, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, kDevice0));
    OK(cuMemAdvise(memory, 4 * kPage, CU_MEM_ADVISE_SET_ACCESSED_BY, kDevice0));
    EXPECT_EQ(range_attribute(CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, memory + kPage, 2 * kPage), 1);
    EXPECT_EQ(range_attribute(CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, memory + kPage, 3 * kPage), 0);
    EXPECT_EQ(range_attribute(CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION, memory, 2 * kPage), 0);
    EXPECT_EQ(range_attribute(CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION, memory, 3 * kPage), CU_DEVICE_INVALID);

    int devices[2] = {};
    int type = 0;
    void* data[] = {devices, &type};
    size_t sizes[] = {sizeof(devices), sizeof(type)};
    CUmem_range_attribute keys[] = {CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY, CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE};
    OK(cuMemRangeGetAttributes(data, sizes, keys, 2, memory, kPage));
    EXPECT_EQ(devices[0], 0);
    EXPECT_EQ(devices[1], CU_DEVICE_INVALID);
    EXPECT_EQ(type, CU_MEM_LOCATION_TYPE_DEVICE);
}

TEST_F(Memory, PrefetchesAreRemembered) {
    uint32_t* const words = managed_words(Words(kPage, 3));
    const CUdeviceptr memory = address_of(words);
    const CUstream stream = new_stream();
    const auto last_prefetch = [&](size_t page) {
        OK(cuStreamSynchronize(stream));
        return range_attribute(CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION, memory + page * kPage, kPage);
    };
    OK(cuMemPrefetchAsync(memory, kPage, kDevice0, 0, stream));
    EXPECT_EQ(last_prefetch(0), 0);

    CUdeviceptr ranges[] = {memory + kPage, memory + 2 * kPage};
    size_t sizes[] = {kPage, kPage};
    CUmemLocation locations[] = {kHost, kDevice0};
    size_t firsts[] = {0, 1};
    OK(cuMemPrefetchBatchAsync(ranges, sizes, 2, locations, firsts, 2, 0, stream));
    EXPECT_EQ(last_prefetch(1), CU_DEVICE_CPU);
    EXPECT_EQ(last_prefetch(2), 0);
    OK(cuMemDiscardAndPrefetchBatchAsync(ranges, sizes, 1, &locations[1], firsts, 1, 0, stream));
    EXPECT_EQ(last_prefetch(1), 0);
    OK(cuMemDiscardBatchAsync(ranges, sizes, 2, 0, stream));
    FAILS(INVALID_VALUE, cuMemDiscardBatchAsync(ranges, sizes, 0, 0, stream));

    OK(cuStreamAttachMemAsync(stream, memory, 0, CU_MEM_ATTACH_SINGLE));
    OK(launch(basic_kernel("append"), memory, 4, stream));
    OK(cuStreamSynchronize(stream));
    EXPECT_EQ(words[0], 34);
}

TEST_F(Memory, PointerAttributesTellTheKindsApart) {
    const CUdeviceptr device = device_words({0, 0});
    EXPECT_EQ(pointer_attribute(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, device + 4), device);
    EXPECT_EQ(pointer_attribute(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address_of(pinned_words({0}))), CU_MEMORYTYPE_HOST);
    EXPECT_EQ(pointer_attribute(CU_POINTER_ATTRIBUTE_IS_MANAGED, address_of(managed_words({0}))), 1);
    const int on = 1;
    OK(cuPointerSetAttribute(&on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, device));
    EXPECT_EQ(pointer_attribute(CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, device), 1);

    CUcontext owner = context_;
    void* data[] = {&owner};
    CUpointer_attribute key = CU_POINTER_ATTRIBUTE_CONTEXT;
    OK(cuPointerGetAttributes(1, &key, data, address_of(&on)));
    EXPECT_EQ(owner, nullptr);
}

// Programs pass a `bool` for these, as NVIDIA's documentation suggests.
TEST_F(Memory, PointerAttributesHaveNvidiasWidths) {
    const CUdeviceptr device = device_words({0});
    std::string widths;
    for (int key = CU_POINTER_ATTRIBUTE_CONTEXT; key <= CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE; ++key) {
        if (key == CU_POINTER_ATTRIBUTE_HOST_POINTER || key == CU_POINTER_ATTRIBUTE_P2P_TOKENS) continue;
        std::string value(16, '\xa5');
        OK(cuPointerGetAttribute(value.data(), static_cast<CUpointer_attribute>(key), device));
        widths += std::to_string(key) + ":" + std::to_string(value.find_last_not_of('\xa5') + 1) + " ";
    }
    EXPECT_EQ(widths, "1:8 2:4 3:8 6:4 7:8 8:4 9:4 10:4 11:8 12:8 13:4 14:8 15:4 16:4 17:8 18:8 19:8 20:8 21:4 ");
}

}  // namespace
}  // namespace zluda::test
