// The end of a long log, written through memory: a system call for each line would be most of a traced call's cost.
//
// The file is always ahead of its text, padded with blanks at the end of its last line. So whenever the process dies,
// what it leaves is whole, and still plain text or JSON.
#pragma once

#include <csignal>
#include <cstdint>
#include <string_view>

namespace zluda::trace {

/// The caller keeps other threads out. All of it is safe in a signal handler.
class MappedTail {
public:
    /// Adds to a file that has `size` bytes of text, and never makes it longer than `limit`. If it returns false, the
    /// file is just that text, and the caller must write for itself.
    bool append(int descriptor, uint64_t size, uint64_t limit, std::string_view text);
    /// Cuts off the padding, for good.
    void finish(int descriptor, uint64_t size);
    /// For SIGBUS, which means that someone has cut the file short. True if `address` was ours, and is now harmless.
    bool rescue(const void* address);

private:
    bool move_window(int descriptor, uint64_t size, uint64_t limit);

    char* window_ = nullptr;
    uint64_t window_start_ = 0;  ///< In the file.
    uint64_t file_size_ = 0;
    bool owes_newline_ = false;  ///< The text ends with one, for which the file has a blank.
    volatile std::sig_atomic_t is_finished_ = 0;
};

}  // namespace zluda::trace
