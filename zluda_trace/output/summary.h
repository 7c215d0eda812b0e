// What a run amounts to: its calls, their times, and all that it asked for in vain.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "format/schema.h"

namespace zluda::trace {

/// Thread-safe.
class Summary {
public:
    static constexpr size_t kMaxFunctions = 8192;

    /// `id` stands for `function` in this process, and is below kMaxFunctions.
    void count_call(size_t id, const format::Function& function, uint64_t nanoseconds, bool failed);
    void count_unsupported(const std::string& what);

    std::string render();

private:
    struct Row {
        std::atomic<const format::Function*> function;
        std::atomic<uint64_t> calls, failures, nanoseconds;
    };

    std::array<Row, kMaxFunctions> rows_{};
    std::mutex mutex_;
    std::map<std::string, uint64_t> unsupported_;
};

}  // namespace zluda::trace
