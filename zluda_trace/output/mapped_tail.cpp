#include "zluda_trace/output/mapped_tail.h"

#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <tuple>

namespace zluda::trace {
namespace {

constexpr uint64_t kPageBytes = 4096;
constexpr uint64_t kWindowBytes = uint64_t{64} << 10;
/// A short log is written line by line, so that `tail -f` can follow it.
constexpr uint64_t kLongLog = uint64_t{256} << 10;

constexpr auto kPadding = [] {
    std::array<char, kWindowBytes> padding{};
    padding.fill(' ');
    padding.back() = '\n';
    return padding;
}();

/// Elsewhere a full disk can fail a write to bytes that exist already, and that failure would be a signal.
bool overwrites_in_place(int descriptor) {
    constexpr long kKinds[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, TMPFS_MAGIC};
    struct statfs system{};
    return fstatfs(descriptor, &system) == 0 && std::ranges::count(kKinds, system.f_type) != 0;
}

}  // namespace

bool MappedTail::append(int descriptor, uint64_t size, uint64_t limit, std::string_view text) {
    if (size < kLongLog || is_finished_ != 0) return false;
    if (text.empty()) return true;
    if (size + text.size() >= file_size_) {
        if (text.size() >= kWindowBytes - kPageBytes || !move_window(descriptor, size, limit)) {
            finish(descriptor, size);
            return false;
        }
    }
    char* const end = window_ + (size - window_start_);
    if (owes_newline_) end[-1] = '\n';
    owes_newline_ = text.back() == '\n';
    std::memcpy(end, text.data(), text.size() - (owes_newline_ ? 1 : 0));
    return true;
}

bool MappedTail::move_window(int descriptor, uint64_t size, uint64_t limit) {
    const uint64_t old_size = std::max(file_size_, size);
    const uint64_t start = (size - 1) / kPageBytes * kPageBytes;
    struct stat status{};
    if (fstat(descriptor, &status) != 0 || static_cast<uint64_t>(status.st_size) != old_size) {
        is_finished_ = 1;  // Someone else has changed the file.
        return false;
    }
    if (start + kWindowBytes > limit || (window_ == nullptr && !overwrites_in_place(descriptor))) return false;

    // Really writing the padding makes the file system find room for it. The file appends, whatever the offset.
    const uint64_t added = start + kWindowBytes - old_size;
    file_size_ = start + kWindowBytes;
    if (syscall(SYS_pwrite64, descriptor, kPadding.end() - added, added, off_t{0}) != static_cast<long>(added))
        return false;
    void* const moved =
        mmap(nullptr, kWindowBytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, static_cast<off_t>(start));
    if (moved == MAP_FAILED) return false;
    if (window_ != nullptr) munmap(window_, kWindowBytes);
    window_ = static_cast<char*>(moved);
    window_start_ = start;
    if (old_size > size) window_[old_size - 1 - start] = ' ';
    return true;
}

void MappedTail::finish(int descriptor, uint64_t size) {
    const bool is_padded = is_finished_ == 0 && file_size_ != 0;
    is_finished_ = 1;
    if (!is_padded) return;
    if (owes_newline_) window_[size - 1 - window_start_] = '\n';
    struct stat status{};
    if (fstat(descriptor, &status) == 0 && static_cast<uint64_t>(status.st_size) > size)
        std::ignore = ftruncate(descriptor, static_cast<off_t>(size));
}

bool MappedTail::rescue(const void* address) {
    if (window_ == nullptr || address < window_ || address >= window_ + kWindowBytes) return false;
    is_finished_ = 1;
    return mmap(window_, kWindowBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
           window_;
}

}  // namespace zluda::trace
