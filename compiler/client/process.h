// One compiler process, started so that the program around us does not notice.
#pragma once

#include <sys/types.h>

#include <string>

namespace zluda::compiler {

/// A descriptor of ours in someone else's process, which may close it and use its number for another file.
class GuestDescriptor {
public:
    /// Takes over `descriptor`; -1 throws std::system_error for errno.
    explicit GuestDescriptor(int descriptor);
    GuestDescriptor(const GuestDescriptor&) = delete;
    GuestDescriptor& operator=(const GuestDescriptor&) = delete;
    ~GuestDescriptor();

    int get() const { return descriptor_; }
    bool is_still_ours() const;

private:
    int descriptor_ = -1;
    dev_t device_ = 0;
    ino_t inode_ = 0;
};

/// The process is no child of ours, so it sends no SIGCHLD and never turns up in the program's wait(). Its standard
/// input is the other end of socket(), and it exits when that closes, whatever it is doing.
class Process {
public:
    /// Throws std::system_error.
    explicit Process(const std::string& executable);

    const GuestDescriptor& socket() const { return socket_; }
    /// The last that it has written to its standard output and error.
    std::string last_words() const;

private:
    struct SocketPair;
    Process(const std::string& executable, SocketPair&& pair);

    GuestDescriptor socket_;
    GuestDescriptor output_;
};

}  // namespace zluda::compiler
