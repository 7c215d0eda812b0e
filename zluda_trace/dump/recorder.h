// Dumps the chosen launches: their PTX, their arguments, and all memory that they can reach, before and after.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>

#include "zluda_trace/dump/allocations.h"
#include "zluda_trace/dump/launch_record.h"
#include "zluda_trace/kernel.h"
#include "zluda_trace/output/call_log.h"
#include "zluda_trace/output/run_folder.h"
#include "zluda_trace/real_library.h"
#include "zluda_trace/settings.h"

namespace zluda::trace {

/// Thread-safe.
class Recorder {
public:
    Recorder(const Settings& settings, RunFolder& folder, CallLog& log, const Allocations& allocations)
        : settings_(settings), folder_(folder), log_(log), allocations_(allocations) {}

    /// Counts the launch. If it is to be dumped, calls `launch` and waits for the kernel.
    void record(const Driver& driver, const KernelArguments& arguments, const LaunchShape& shape,
                const std::function<CUresult()>& launch);

    /// A capture of a stream has begun (+1) or ended (-1). Waiting for the device would break it.
    void count_capture(int change) { captures_ += change; }

    uint64_t seen() const { return seen_; }
    uint64_t dumped() const { return dumped_; }

private:
    /// Why a chosen launch cannot be dumped; empty if it can.
    std::string obstacle(const KernelArguments& arguments) const;
    void save_reachable_memory(const Driver& driver, const KernelArguments& arguments, LaunchRecord& record);
    void save_code(const Driver& driver, const Kernel& kernel, const std::string& folder, LaunchRecord& record);
    void save_results(const Driver& driver, LaunchRecord& record);
    /// Returns the name of the file that holds `bytes`.
    std::string save_buffer(std::string_view bytes);
    void save(const std::string& name, std::string_view content);

    const Settings& settings_;
    RunFolder& folder_;
    CallLog& log_;
    const Allocations& allocations_;
    std::atomic<int> captures_ = 0;
    std::atomic<uint64_t> seen_ = 0, dumped_ = 0;

    std::mutex mutex_;  ///< Held for the whole of a launch, so that no other disturbs its memory.
    bool stopped_ = false;
    uint64_t bytes_written_ = 0;
    std::map<std::pair<size_t, size_t>, std::string> files_by_size_and_hash_;
};

}  // namespace zluda::trace
