// A resident workgroup: its waves take turns on one host thread, and meet at barriers.
#pragma once

#include <memory>
#include <random>
#include <vector>

#include "softgpu/executor/runtime/launch.h"
#include "softgpu/executor/semantics/memory.h"

namespace zluda::softgpu {

/// What the waves on one host thread share.
struct ThreadState {
    u32 number;
    Memory memory;
    JumpCache jumps;
    Counts counts;
};

/// Its storage is reused from one workgroup to the next, and never cleared: a GPU's is not either.
class Workgroup {
public:
    /// What a turn has shown, from the least to the most idle.
    enum class Progress : u8 { finished, computing, polling, sleeping };

    void start(Launch& launch, u64 number, ThreadState& thread);
    /// Runs for a bounded time. A fault is reported to the launch, and finishes the group.
    Progress take_turn(Launch& launch);

    /// Ends the launch with a fault that says where one of the waves is.
    void report_stuck(Launch& launch, std::string cause) const;

    u32 waves() const { return shape_.waves(); }

private:
    GroupShape shape_;
    std::array<u8, 32> order_{};              ///< Of the waves' turns.
    std::optional<std::minstd_rand> random_;  ///< If there is a seed.
    std::vector<std::unique_ptr<Wave>> waves_;
    std::unique_ptr<VectorRegister[]> storage_;  ///< LDS, Wave::lds_written, then each wave's scratch.
    size_t storage_size_ = 0;
};

}  // namespace zluda::softgpu
