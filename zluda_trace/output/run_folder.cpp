#include "zluda_trace/output/run_folder.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>

#include "support/text.h"

namespace zluda::trace {
namespace {

namespace fs = std::filesystem;

/// `call` is SYS_write or SYS_pwrite64. Unlike the C library's functions, neither is a point at which the program's
/// thread can be cancelled.
bool write_fully(long call, int descriptor, std::string_view text) {
    while (!text.empty()) {
        const ssize_t written = syscall(call, descriptor, text.data(), text.size(), off_t{0});
        if (written < 0 && errno != EINTR) return false;
        if (written > 0) text.remove_prefix(written);
    }
    return true;
}

uint64_t file_size_limit() {
    rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &limit);
    return limit.rlim_cur;
}

}  // namespace

// A copy of standard error keeps the trace out of whatever the program later redirects it to.
RunFolder::RunFolder(const std::string& log_dir)
    : standard_error_(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)), file_size_limit_(file_size_limit()) {
    if (log_dir.empty()) return;
    writable_ = true;
    std::error_code error;
    const fs::path parent = fs::absolute(log_dir, error);
    fs::create_directories(parent, error);
    for (unsigned attempt = 0; !error; ++attempt) {
        path_ = concat((parent / program_invocation_short_name).string(), attempt > 0 ? concat("_", attempt) : "");
        // A trace holds the program's code and data.
        if (mkdir(path_.c_str(), 0700) == 0) return;
        if (errno != EEXIST) error.assign(errno, std::generic_category());
    }
    give_up(parent, error.value());
}

RunFolder::Stream RunFolder::open(const std::string& name) {
    Stream stream;
    if (!writable_) return stream;
    stream.name_ = path_ + "/" + name;
    stream.descriptor_ = ::open(stream.name_.c_str(), O_RDWR | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666);
    if (!stream) give_up(stream.name_, errno);
    return stream;
}

bool RunFolder::write_all(Stream& stream, std::string_view text) const {
    // Past the limit the kernel would kill the program with SIGXFSZ.
    if (stream.size_ + text.size() > file_size_limit_) {
        errno = EFBIG;
        return false;
    }
    // With O_APPEND, pwrite appends too, and does not lock the file's position as write does.
    if (!write_fully(SYS_pwrite64, stream.descriptor_, text)) return false;
    stream.size_ += text.size();
    return true;
}

[[gnu::flatten]] void RunFolder::append(Stream& stream, std::string_view text) {
    if (!stream || !writable_) return;
    if (stream.tail_.append(stream.descriptor_, stream.size_, file_size_limit_, text)) {
        stream.size_ += text.size();
        return;
    }
    if (write_all(stream, text)) return;
    give_up(stream.name_, errno);
    std::ignore = ftruncate(stream.descriptor_, static_cast<off_t>(stream.size_));
}

bool RunFolder::save(const std::string& name, std::string_view content) {
    if (!writable_) return false;
    const fs::path path = path_ + "/" + name;
    mkdir(path.parent_path().c_str(), 0777);
    Stream stream = open(name + ".partial");
    if (!stream) return false;
    const bool saved = write_all(stream, content) && rename(stream.name_.c_str(), path.c_str()) == 0;
    if (!saved) {
        give_up(path, errno);
        unlink(stream.name_.c_str());
    }
    close(stream.descriptor_);
    return saved;
}

void RunFolder::write_standard_error(std::string_view lines) const { write_fully(SYS_write, standard_error_, lines); }

void RunFolder::tell(std::string_view message) const {
    write_standard_error(concat(kStandardErrorPrefix, message, "\n"));
}

void RunFolder::give_up(const std::string& path, int cause) {
    if (!writable_.exchange(false)) return;
    tell(concat("warning: cannot write ", path, ": ", std::strerror(cause),
                "; the program runs on, but no more files are written. ZLUDA_LOG_DIR chooses the folder."));
}

}  // namespace zluda::trace
