// The options of the functions that load or link PTX. Those that tune NVIDIA's compiler are accepted and change no
// code.
#pragma once

#include <chrono>

#include "libcuda/module/image.h"

namespace zluda::driver {

class JitOptions {
public:
    /// `values` must outlive this: results are written into it.
    JitOptions(unsigned count, const CUjit_option* keys, void** values);

    bool has_error_log() const { return errors_.buffer != nullptr && errors_.capacity > 0; }
    /// 0 if there is none.
    unsigned register_limit() const { return register_limit_; }

    /// Runs `action` and fills in the logs and the time. A fault of the module goes to the program's error log if it
    /// gave one, else to the user.
    template <typename Action>
    void run(Action action) {
        try {
            action();
        } catch (...) {
            report(module_error());
        }
        write_results("");
    }

private:
    struct Log {
        void write(std::string_view text) const;

        char* buffer = nullptr;
        size_t capacity = 0;
        void** size = nullptr;
    };

    [[noreturn]] void report(const Error& error) const;
    void write_results(std::string_view errors) const;

    Log information_;
    Log errors_;
    unsigned register_limit_ = 0;
    void** wall_time_ = nullptr;
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace zluda::driver
