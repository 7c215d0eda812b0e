#include "zluda_trace/replay/replayer.h"

#include <array>
#include <utility>

#include "support/text.h"
#include "zluda_trace/dump/pointers.h"

namespace zluda::trace {
namespace {

using Buffer = LaunchRecord::Buffer;

/// A dump's buffers on the device. They cannot have their recorded addresses, so the pointers to them are moved.
class Placement {
public:
    Placement(const Driver& driver, const std::vector<Buffer>& buffers) : driver_(driver), buffers_(buffers) {}
    Placement(const Placement&) = delete;
    Placement& operator=(const Placement&) = delete;
    ~Placement() {
        for (const CUdeviceptr allocation : allocations_) ZLUDA_TRY(driver_, cuMemFree, allocation);
    }

    void allocate(CUmodule module) {
        while (addresses_.size() < buffers_.size()) {
            const Buffer& next = buffers_[addresses_.size()];
            next.global.empty() ? allocate_next_run() : addresses_.push_back(find_global(module, next));
        }
    }

    CUdeviceptr address_of(const Buffer& buffer) const { return addresses_[&buffer - buffers_.data()]; }

    /// `bytes` were recorded at `address`.
    std::string with_moved_pointers(const std::string& bytes, uint64_t address) const {
        std::string moved = bytes;
        for_each_pointer(bytes, address, buffers_, [&](size_t offset, uint64_t pointer, const Buffer& target) {
            const uint64_t now = pointer - target.address + address_of(target);
            std::memcpy(&moved[offset], &now, sizeof(now));
        });
        return moved;
    }

    /// Where the recording has a pointer and `replayed` has it moved, puts the recorded one back.
    void restore_pointers(std::string& replayed, const std::string& recorded, uint64_t address) const {
        for_each_pointer(recorded, address, buffers_, [&](size_t offset, uint64_t pointer, const Buffer& target) {
            const uint64_t now = pointer - target.address + address_of(target);
            if (std::memcmp(&replayed[offset], &now, sizeof(now)) == 0)
                std::memcpy(&replayed[offset], &pointer, sizeof(now));
        });
    }

private:
    /// Buffers that touch stay together, since a pointer to their border may belong to either.
    void allocate_next_run() {
        constexpr uint64_t kAlignment = 256;
        const size_t first = addresses_.size();
        uint64_t end = buffers_[first].address;
        size_t last = first;
        for (; last < buffers_.size() && buffers_[last].global.empty() && buffers_[last].address == end; ++last) {
            end += buffers_[last].size;
        }
        const uint64_t start = buffers_[first].address / kAlignment * kAlignment;
        CUdeviceptr allocation = 0;
        if (const CUresult status = ZLUDA_TRY(driver_, cuMemAlloc, &allocation, end - start); status != CUDA_SUCCESS) {
            throw DumpError(concat("cannot allocate ", end - start,
                                   " bytes on the device for the dump: ", driver_.error_name(status)));
        }
        allocations_.push_back(allocation);
        for (size_t index = first; index < last; ++index)
            addresses_.push_back(allocation + buffers_[index].address - start);
    }

    CUdeviceptr find_global(CUmodule module, const Buffer& buffer) const {
        CUdeviceptr address = 0;
        size_t size = 0;
        ZLUDA_TRY(driver_, cuModuleGetGlobal, &address, &size, module, buffer.global.c_str());
        if (size < buffer.size)
            throw DumpError(concat("the PTX has no variable ", buffer.global, " of ", buffer.size, " bytes"));
        return address;
    }

    const Driver& driver_;
    const std::vector<Buffer>& buffers_;
    std::vector<CUdeviceptr> addresses_;
    std::vector<CUdeviceptr> allocations_;
};

std::string argument_block(const LaunchRecord& record) {
    std::string block;
    for (const LaunchRecord::Argument& argument : record.arguments) {
        block.resize(std::max(block.size(), argument.offset + argument.bytes.size()));
        block.replace(argument.offset, argument.bytes.size(), argument.bytes);
    }
    return block;
}

/// The driver reads as much of each argument as the PTX declares, and a person may have edited that.
void check_parameters(const Driver& driver, CUfunction function, const LaunchRecord& record) {
    for (size_t index = 0; index <= record.arguments.size(); ++index) {
        size_t offset = 0;
        size_t size = 0;
        ZLUDA_TRY(driver, cuFuncGetParamInfo, function, index, &offset, &size);
        if (size > (index < record.arguments.size() ? record.arguments[index].bytes.size() : 0)) {
            throw DumpError(concat("parameter ", index, " of the PTX is larger than what was recorded for it"));
        }
    }
}

CUresult launch(const Driver& driver, CUfunction function, const LaunchRecord& record, std::string block) {
    std::vector<void*> arguments;
    arguments.reserve(record.arguments.size());
    for (const LaunchRecord::Argument& argument : record.arguments) arguments.push_back(&block[argument.offset]);

    const LaunchShape& shape = record.shape;
    std::vector<CUlaunchAttribute> attributes;
    if (shape.cooperative) attributes.push_back({.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value = {.cooperative = 1}});
    if (const auto [x, y, z] = shape.cluster; x != 0) {
        attributes.push_back({.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .value = {.clusterDim = {x, y, z}}});
    }
    const CUlaunchConfig config{
        shape.grid[0],  shape.grid[1],      shape.grid[2], shape.block[0],    shape.block[1],
        shape.block[2], shape.shared_bytes, nullptr,       attributes.data(), static_cast<unsigned>(attributes.size())};

    // If the device cannot give these, the launch says so.
    size_t stack_bytes = 0;
    ZLUDA_TRY(driver, cuCtxGetLimit, &stack_bytes, CU_LIMIT_STACK_SIZE);
    if (stack_bytes < record.stack_bytes) ZLUDA_TRY(driver, cuCtxSetLimit, CU_LIMIT_STACK_SIZE, record.stack_bytes);
    ZLUDA_TRY(driver, cuFuncSetAttribute, function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
              static_cast<int>(shape.shared_bytes));

    const CUresult status = ZLUDA_TRY(driver, cuLaunchKernelEx, &config, function, arguments.data(), nullptr);
    return status != CUDA_SUCCESS ? status : ZLUDA_TRY(driver, cuCtxSynchronize);
}

/// As the kernel's author would know it.
std::string name_of(const Buffer& buffer, const LaunchRecord& record) {
    if (!buffer.global.empty()) return concat("variable ", demangled(buffer.global));
    std::string route;
    for (size_t index = 0; index < record.arguments.size() && route.empty(); ++index) {
        const LaunchRecord::Argument& argument = record.arguments[index];
        for_each_pointer(argument.bytes, argument.offset, record.buffers, [&](size_t, uint64_t, const Buffer& target) {
            if (&target == &buffer) route = concat("argument ", index);
        });
    }
    return concat("buffer ", Hex{buffer.address}, " (", route.empty() ? "reached through memory" : route, ", ",
                  buffer.size, " bytes)");
}

}  // namespace

Replayer::Replayer(const Driver& driver) : driver_(driver) {
    CUcontext context = nullptr;
    ZLUDA_CALL(driver_, cuInit, 0U);
    ZLUDA_CALL(driver_, cuDevicePrimaryCtxRetain, &context, 0);
    ZLUDA_CALL(driver_, cuCtxSetCurrent, context);
}

CUmodule Replayer::load(const Dump& dump) {
    std::vector<std::string> ptx = dump.read_ptx();
    if (loaded_ != nullptr && ptx == loaded_ptx_) return loaded_;
    if (loaded_ != nullptr) ZLUDA_TRY(driver_, cuModuleUnload, std::exchange(loaded_, nullptr));

    std::array<char, 8192> errors{};
    std::array options{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    std::array<void*, 2> values{errors.data(), reinterpret_cast<void*>(errors.size() - 1)};
    CUlinkState link = nullptr;
    try {
        if (ptx.size() == 1) {
            ZLUDA_CALL(driver_, cuModuleLoadDataEx, &loaded_, ptx[0].c_str(), 2U, options.data(), values.data());
        } else {
            ZLUDA_CALL(driver_, cuLinkCreate, 2U, options.data(), values.data(), &link);
            for (size_t unit = 0; unit < ptx.size(); ++unit) {
                ZLUDA_CALL(driver_, cuLinkAddData, link, CU_JIT_INPUT_PTX, ptx[unit].data(), ptx[unit].size() + 1,
                           dump.record.ptx_files[unit].c_str(), 0U, nullptr, nullptr);
            }
            void* image = nullptr;
            size_t size = 0;
            ZLUDA_CALL(driver_, cuLinkComplete, link, &image, &size);
            ZLUDA_CALL(driver_, cuModuleLoadData, &loaded_, image);
            ZLUDA_CALL(driver_, cuLinkDestroy, link);
        }
    } catch (const DriverError& error) {
        // Our driver has printed them already.
        const std::string details = driver_.is_ours() ? "" : concat("\n", errors.data());
        throw DumpError(concat("cannot load the PTX in ", dump.folder, ": ", error.what(), details));
    }
    loaded_ptx_ = std::move(ptx);
    return loaded_;
}

Verdict Replayer::replay(const Dump& dump, const View& view) {
    using enum Verdict::Kind;
    const LaunchRecord& record = dump.record;
    if (!record.not_replayable.empty())
        return {skipped, concat("  a dump cannot hold its ", record.not_replayable, "\n")};

    CUmodule module = load(dump);
    CUfunction function = nullptr;
    if (ZLUDA_TRY(driver_, cuModuleGetFunction, &function, module, record.kernel.c_str()) != CUDA_SUCCESS) {
        return {differs, "  the driver cannot get the kernel from its PTX\n"};
    }
    check_parameters(driver_, function, record);

    Placement placement(driver_, record.buffers);
    placement.allocate(module);
    for (const Buffer& buffer : record.buffers) {
        if (buffer.before.empty()) continue;
        const std::string bytes =
            placement.with_moved_pointers(dump.read_buffer(buffer, buffer.before), buffer.address);
        ZLUDA_CALL(driver_, cuMemcpyHtoD, placement.address_of(buffer), bytes.data(), bytes.size());
    }

    const CUresult status = launch(driver_, function, record, placement.with_moved_pointers(argument_block(record), 0));
    if (status != CUDA_SUCCESS || record.outcome != LaunchRecord::kSuccess) {
        const std::string outcome = driver_.error_name(status);
        const bool has_no_reference = status == CUDA_SUCCESS && record.outcome == LaunchRecord::kUnfinished;
        return {outcome == record.outcome ? matches
                : has_no_reference        ? skipped
                                          : differs,
                concat("  recorded: ", record.outcome, "; replayed: ", outcome, "\n")};
    }

    std::string report;
    for (const Buffer& buffer : record.buffers) {
        if (buffer.after.empty()) continue;
        const std::string recorded = dump.read_buffer(buffer, buffer.after);
        std::string replayed(buffer.size, '\0');
        ZLUDA_CALL(driver_, cuMemcpyDtoH, replayed.data(), placement.address_of(buffer), replayed.size());
        placement.restore_pointers(replayed, recorded, buffer.address);
        const std::string differences = describe_differences(recorded, replayed, view);
        if (!differences.empty()) report += concat("  ", name_of(buffer, record), ": ", differences);
    }
    return {report.empty() ? matches : differs, report};
}

}  // namespace zluda::trace
