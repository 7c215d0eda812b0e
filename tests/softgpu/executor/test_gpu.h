// An executor with just enough around it to run a code object: no HSA and no HIP.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "softgpu/executor/executor.h"

namespace zluda::softgpu {

inline constexpr std::array kProcessorNames{"gfx1030", "gfx1100", "gfx1201", "gfx942"};

struct Shape {
    std::array<uint32_t, 3> grid{32, 1, 1};
    std::array<uint32_t, 3> workgroup{32, 1, 1};
    uint32_t stack_bytes = 0;
    bool cooperative = false;
};

class TestGpu : public AddressSpace {
public:
    TestGpu(std::string elf, const Options& options, std::string_view processor = "gfx1100");

    /// Makes the test's own memory reachable, at an address that the host does not have.
    uint64_t map(std::span<std::byte> bytes, bool writable = true, bool on_host = false);
    template <typename T>
    uint64_t map(std::vector<T>& elements) {
        return map(std::as_writable_bytes(std::span(elements)));
    }
    void free(uint64_t address);

    uint64_t symbol(const std::string& name) const { return symbols_.at(name); }

    /// Each argument takes eight bytes. Thread-safe for different `queue`s, from 0 to 1.
    std::optional<Fault> run(const std::string& kernel, const std::vector<uint64_t>& arguments, const Shape& shape = {},
                             size_t queue = 0);

    std::optional<Region> find(uint64_t address) const override;
    std::string describe(uint64_t address) const override;

private:
    std::vector<std::byte> image_;
    std::vector<uint64_t> arguments_ = std::vector<uint64_t>(128);
    uint64_t arguments_address_ = 0;
    std::vector<Region> regions_;
    std::vector<Region> freed_;
    std::map<std::string, uint64_t> symbols_;
    std::unique_ptr<Executor> executor_;
    std::shared_ptr<Code> code_;
};

/// The builds of the executor that this CPU can run.
std::vector<std::string> usable_builds();

/// A fault's message, or "" for none, so that a failed test shows it.
inline std::string message_of(const std::optional<Fault>& fault) { return fault ? fault->message : ""; }

}  // namespace zluda::softgpu
