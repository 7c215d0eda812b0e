// Owners of the operating system's resources: files, mappings, threads and futexes.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <thread>
#include <utility>

namespace zluda::softgpu {

inline constexpr uint64_t kPageBytes = 4096;
inline constexpr uint64_t kHugePageBytes = 2 << 20;

class File {
public:
    File() = default;
    /// Takes the result of a call that opens a file, and throws if it failed.
    explicit File(int descriptor);
    /// Zeroed memory that takes no room until it is written, and that other processes can map.
    static File in_memory(uint64_t size);
    static File duplicate(int descriptor);
    File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
    ~File();

    int descriptor() const { return descriptor_; }
    int release() { return std::exchange(descriptor_, -1); }
    uint64_t size() const;
    uint64_t inode() const;

private:
    int descriptor_ = -1;
};

/// A range of the process's addresses. It starts out inaccessible.
class Mapping {
public:
    explicit Mapping(uint64_t size, uint64_t preferred_address = 0);
    Mapping(const Mapping&) = delete;
    ~Mapping();

    void map_file(uint64_t offset, uint64_t size, const File& file, uint64_t file_offset);
    void map_zeroes(uint64_t offset, uint64_t size);

    std::byte* data() const { return data_; }
    uint64_t begin() const { return reinterpret_cast<uint64_t>(data_); }
    uint64_t size() const { return size_; }

private:
    uint64_t size_;
    std::byte* data_;
};

/// Memory as a discrete GPU has it: the host faults on its addresses, and only the software GPU knows the view.
struct DeviceRange {
    explicit DeviceRange(uint64_t size, uint64_t preferred_address = 0)
        : addresses(size, preferred_address), view(size) {}
    Mapping addresses;
    Mapping view;
};

bool is_mapped(uint64_t address, uint64_t size);
bool is_resident(uint64_t page);

/// Makes a page resident without giving it memory of its own.
void touch(uint64_t page);

uint64_t physical_memory_bytes();

/// Nanoseconds of CLOCK_MONOTONIC.
uint64_t now();
inline constexpr uint64_t kNever = std::numeric_limits<uint64_t>::max();

/// The thread leaves the program's asynchronous signals to the program's own threads.
std::thread start_thread(const char* name, std::function<void()> body);

/// Lets threads sleep until a condition holds. Whoever may have changed the condition rings.
class Bell {
public:
    void ring();

    /// False if the deadline passed first.
    template <typename Condition>
    bool wait_until(Condition condition, uint64_t deadline = kNever) {
        while (true) {
            const uint32_t seen = word_.load();
            if (condition()) return true;
            if (!sleep(seen, deadline)) return condition();
        }
    }

private:
    bool sleep(uint32_t seen, uint64_t deadline);

    static constexpr uint32_t kHasSleepers = 1;

    /// The other bits count the rings. A ring clears the flag, so that a sleeper who has been woken but has no core yet
    /// does not cost each further ring a system call.
    std::atomic<uint32_t> word_ = 0;
};

}  // namespace zluda::softgpu
