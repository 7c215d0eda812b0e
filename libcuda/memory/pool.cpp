#include "libcuda/memory/pool.h"

#include <utility>

#include "libcuda/context.h"
#include "libcuda/entry.h"
#include "libcuda/memory/virtual_memory.h"
#include "libcuda/stream/stream.h"

namespace zluda::driver {
namespace {

constexpr size_t kAlignment = 512;

struct DeviceLedger {
    std::atomic<bool> has_something_to_release = false;
    std::mutex mutex;
    std::vector<std::weak_ptr<Pool>> pools;
    std::vector<std::shared_ptr<void>> given_up;
};

DeviceLedger& ledger_of(const Device& device) {
    static auto& all = *new std::vector<DeviceLedger>(Device::count());
    return all[device.ordinal()];
}

void give_up_chunk(Device& device, CUdeviceptr chunk) {
    release_when_idle(device, {to_pointer(chunk), [](void* memory) {
                                   if (is_running()) hip::Free(memory);
                               }});
}

/// Returns whether anything was freed.
bool release_memory(Device& device, bool heeds_thresholds) {
    DeviceLedger& ledger = ledger_of(device);
    std::unique_lock lock(ledger.mutex);
    ledger.has_something_to_release = false;
    const std::vector<std::weak_ptr<Pool>> pools = ledger.pools;
    lock.unlock();
    for (const std::weak_ptr<Pool>& entry : pools) {
        const std::shared_ptr<Pool> pool = entry.lock();
        if (pool == nullptr) continue;
        const uint64_t threshold = pool->with_settings([](auto& settings) { return settings.release_threshold; });
        pool->trim(heeds_thresholds ? threshold : 0);
    }
    lock.lock();
    const std::vector<std::shared_ptr<void>> given_up = std::exchange(ledger.given_up, {});
    lock.unlock();
    return !given_up.empty();
}

}  // namespace

Pool& Pool::create(const CUmemPoolProps& properties, bool is_imported) {
    Pool& pool = process_objects().create<Pool>(properties, is_imported);
    DeviceLedger& ledger = ledger_of(pool.device());
    const std::lock_guard lock(ledger.mutex);
    std::erase_if(ledger.pools, [](const std::weak_ptr<Pool>& other) { return other.expired(); });
    ledger.pools.push_back(pool.share());
    return pool;
}

Pool::Pool(const CUmemPoolProps& properties, bool is_imported)
    : device_(Device::from(properties.location.id)), properties_(properties), is_imported_(is_imported) {}

// NOLINTNEXTLINE(bugprone-exception-escape): only if the host is out of memory.
Pool::~Pool() {
    for (const auto& [chunk, size] : chunks_) give_up_chunk(device_, chunk);
}

CUdeviceptr Pool::allocate(size_t size, Stream& stream) {
    const size_t padded = round_up(size, kAlignment);
    std::optional<CUdeviceptr> address = take_free(padded, stream);
    try {
        if (!address) address = grow(padded);
    } catch (const Error& error) {
        if (error.code() == CUDA_ERROR_OUT_OF_MEMORY) address = take_from_other_streams(padded, stream);
        if (!address) throw;
    }
    with_settings([&](Settings& settings) {
        settings.used += size;
        settings.most_used = std::max(settings.most_used, settings.used);
    });
    add_allocation({.region = {*address, size, MemoryKind::pooled, device_.ordinal()},
                    .source = share(),
                    .pool = handle(),
                    .handle_types = properties_.handleTypes});
    return *address;
}

void Pool::free(CUdeviceptr address, Stream* stream) {
    const std::lock_guard lock(mutex_);
    if (aliases_.extract(address)) return;
    if (stream != nullptr) pending_[stream->id()].last_free.record(*stream);
    const std::optional<Allocation> removed = remove_allocation(address);
    require(removed.has_value(), "no allocation starts at this address");
    const size_t size = removed->region.size;
    FreeRanges& ranges = stream != nullptr ? pending_[stream->id()].ranges : free_;
    ranges.add({address, round_up(size, kAlignment), std::prev(chunks_.upper_bound(address))->first});
    settings_.used -= size;
    if (settings_.reserved > settings_.release_threshold) request_trim(device_);
}

void Pool::add_alias(CUdeviceptr address) {
    const std::lock_guard lock(mutex_);
    aliases_.insert(address);
}

CUdeviceptr Pool::chunk_of(CUdeviceptr address) {
    const std::lock_guard lock(mutex_);
    return std::prev(chunks_.upper_bound(address))->first;
}

void Pool::trim(uint64_t bytes_to_keep) {
    const std::lock_guard lock(mutex_);
    collect_finished();
    std::erase_if(chunks_, [&](const auto& entry) {
        const auto [chunk, size] = entry;
        if (settings_.reserved - size < bytes_to_keep || !free_.take_chunk(chunk, size)) return false;
        settings_.reserved -= size;
        give_up_chunk(device_, chunk);
        return true;
    });
}

void Pool::collect_finished() {
    std::erase_if(pending_, [&](const auto& entry) {
        const bool is_finished = entry.second.last_free.is_reached();
        if (is_finished) free_.add(entry.second.ranges);
        return is_finished;
    });
}

std::optional<CUdeviceptr> Pool::take_free(size_t size, Stream& stream) {
    const std::lock_guard lock(mutex_);
    if (const auto own = pending_.find(stream.id()); own != pending_.end()) {
        if (const auto address = own->second.ranges.take(size)) return address;
    }
    if (const auto address = free_.take(size)) return address;
    collect_finished();
    return free_.take(size);
}

std::optional<CUdeviceptr> Pool::take_from_other_streams(size_t size, Stream& stream) {
    const std::lock_guard lock(mutex_);
    if (!settings_.adds_dependencies) return std::nullopt;
    for (auto& [id, pending] : pending_) {
        if (const auto address = pending.ranges.take(size)) {
            pending.last_free.hold_up(stream);
            return address;
        }
    }
    return std::nullopt;
}

CUdeviceptr Pool::grow(size_t size) {
    const size_t chunk_size = round_up(size, kGranule);
    const auto has_room = [&](const Settings& settings) {
        const size_t most = properties_.maxSize != 0 ? properties_.maxSize : SIZE_MAX;
        return settings.reserved < most && size <= most - settings.reserved;
    };
    if (!with_settings(has_room)) trim(0);
    require(with_settings(has_room), CUDA_ERROR_OUT_OF_MEMORY, "the pool has reached its maximum size");
    void* memory = nullptr;
    allocate_or_reclaim(device_, [&] { return hip::Malloc(&memory, chunk_size); });

    const CUdeviceptr chunk = to_address(memory);
    const std::lock_guard lock(mutex_);
    chunks_.emplace(chunk, chunk_size);
    if (chunk_size > size) free_.add({chunk + size, chunk_size - size, chunk});
    settings_.reserved += chunk_size;
    settings_.most_reserved = std::max(settings_.most_reserved, settings_.reserved);
    return chunk;
}

void release_when_idle(Device& device, std::shared_ptr<void> memory) {
    DeviceLedger& ledger = ledger_of(device);
    const std::lock_guard lock(ledger.mutex);
    ledger.given_up.push_back(std::move(memory));
    ledger.has_something_to_release = true;
}

void request_trim(Device& device) { ledger_of(device).has_something_to_release = true; }

void release_idle_memory(Device& device) {
    if (ledger_of(device).has_something_to_release && device.queues().is_all_idle()) release_memory(device, true);
}

void allocate_or_reclaim(Device& device, const std::function<hip::Error()>& allocate) {
    device.bind();
    hip::Error result = allocate();
    if (result == hip::Error::out_of_memory && release_memory(device, false)) result = allocate();
    check(result);
}

Device& validate_pool_properties(const CUmemPoolProps& properties) {
    require(properties.allocType != CU_MEM_ALLOCATION_TYPE_MANAGED, CUDA_ERROR_NOT_SUPPORTED,
            "there are no pools of managed memory");
    require(properties.allocType == CU_MEM_ALLOCATION_TYPE_PINNED, "the type of memory is unknown");
    require(properties.location.type != CU_MEM_LOCATION_TYPE_INVALID, "the location is not set");
    require(!(properties.handleTypes & CU_MEM_HANDLE_TYPE_FABRIC), CUDA_ERROR_NOT_SUPPORTED,
            "there are no fabric handles");
    require_flags(properties.handleTypes, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
    return device_at(properties.location, CUDA_ERROR_INVALID_VALUE);
}

}  // namespace zluda::driver
