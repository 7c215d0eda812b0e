// Where one process's trace goes: standard error, and a folder of its own.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

#include "zluda_trace/output/mapped_tail.h"

namespace zluda::trace {

inline constexpr std::string_view kStandardErrorPrefix = "[ZLUDA_TRACE] ";

/// Nothing here throws or stops the program: the first failure gives a warning, and ends the writing of files.
class RunFolder {
public:
    /// A file that grows. Each piece is handed to the kernel at once, so a crash loses nothing.
    class Stream {
    public:
        explicit operator bool() const { return descriptor_ >= 0; }
        /// Cuts off the padding of a long log. More can still be appended.
        void trim() { tail_.finish(descriptor_, size_); }
        bool rescue(const void* address) { return tail_.rescue(address); }

    private:
        friend RunFolder;
        int descriptor_ = -1;
        uint64_t size_ = 0;
        std::string name_;
        MappedTail tail_;
    };

    /// Makes `log_dir`/PROGRAM, or PROGRAM_1 and so on. With no `log_dir` there is only standard error.
    explicit RunFolder(const std::string& log_dir);

    bool writable() const { return writable_; }
    const std::string& path() const { return path_; }

    Stream open(const std::string& name);
    /// The caller keeps other threads out.
    void append(Stream& stream, std::string_view text);
    /// Writes a whole file, and makes the folder that `name` starts with. Leaves no part of a file behind.
    bool save(const std::string& name, std::string_view content);

    /// `lines` already have their prefixes.
    void write_standard_error(std::string_view lines) const;
    void tell(std::string_view message) const;

private:
    bool write_all(Stream& stream, std::string_view text) const;
    void give_up(const std::string& path, int cause);

    std::string path_;
    std::atomic<bool> writable_ = false;
    int standard_error_;
    uint64_t file_size_limit_;
};

}  // namespace zluda::trace
