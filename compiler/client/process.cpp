#include "compiler/client/process.h"

#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

// clone() under its other name. ThreadSanitizer takes every call of clone() for a fork, with memory of its own.
extern "C" int __clone(int (*function)(void*), void* stack, int flags, void* argument, ...);

namespace zluda::compiler {
namespace {

[[noreturn]] void fail(int cause) { throw std::system_error(cause, std::generic_category()); }

/// Without what makes the dynamic loader bring in the program's libraries, which may be another LLVM.
std::vector<char*> clean_environment() {
    std::vector<char*> variables;
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
        if (!std::string_view(*entry).starts_with("LD_")) variables.push_back(*entry);
    }
    variables.push_back(nullptr);
    return variables;
}

class Launch {
public:
    Launch(std::string executable, int input, int output) : executable_(std::move(executable)) {
        posix_spawn_file_actions_init(&actions_);
        posix_spawn_file_actions_adddup2(&actions_, input, STDIN_FILENO);
        posix_spawn_file_actions_adddup2(&actions_, output, STDOUT_FILENO);
        posix_spawn_file_actions_adddup2(&actions_, output, STDERR_FILENO);
        // In a process group of its own, a Ctrl-C that the program survives does not reach it. Not in a session of its
        // own: Linux shares the CPU equally among sessions, which would undo `nice`.
        posix_spawnattr_init(&attributes_);
        posix_spawnattr_setflags(&attributes_, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
        sigset_t signals;
        sigemptyset(&signals);
        posix_spawnattr_setsigmask(&attributes_, &signals);
        sigfillset(&signals);
        posix_spawnattr_setsigdefault(&attributes_, &signals);
    }

    Launch(const Launch&) = delete;
    Launch& operator=(const Launch&) = delete;

    ~Launch() {
        posix_spawn_file_actions_destroy(&actions_);
        posix_spawnattr_destroy(&attributes_);
    }

    /// A go-between starts the process and exits, which leaves it to init. The go-between shares our memory, so it
    /// costs nothing in a large program, and it is cloned with no exit signal, which hides it from wait().
    void run() {
        std::vector<char> stack(size_t{256} << 10);
        sigset_t all;
        sigset_t before;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &before);
        const pid_t go_between = __clone(spawn, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK, this);
        if (go_between < 0) error_ = errno;
        if (go_between > 0) waitpid(go_between, nullptr, __WCLONE);
        pthread_sigmask(SIG_SETMASK, &before, nullptr);
        if (error_ != 0) fail(error_);
    }

private:
    static int spawn(void* self) {
        auto& launch = *static_cast<Launch*>(self);
        char* arguments[] = {launch.executable_.data(), nullptr};
        pid_t ignored = 0;
        launch.error_ = posix_spawn(&ignored, arguments[0], &launch.actions_, &launch.attributes_, arguments,
                                    launch.environment_.data());
        return 0;
    }

    std::string executable_;
    std::vector<char*> environment_ = clean_environment();
    posix_spawn_file_actions_t actions_{};
    posix_spawnattr_t attributes_{};
    int error_ = 0;
};

}  // namespace

GuestDescriptor::GuestDescriptor(int descriptor) {
    if (descriptor < 0) fail(errno);
    // If the program has closed a standard stream, we must not take its place.
    descriptor_ = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    const int cause = errno;
    close(descriptor);
    if (descriptor_ < 0) fail(cause);
    struct stat status{};
    fstat(descriptor_, &status);
    device_ = status.st_dev;
    inode_ = status.st_ino;
}

GuestDescriptor::~GuestDescriptor() {
    if (is_still_ours()) close(descriptor_);
}

bool GuestDescriptor::is_still_ours() const {
    struct stat status{};
    return fstat(descriptor_, &status) == 0 && status.st_dev == device_ && status.st_ino == inode_;
}

struct Process::SocketPair {
    SocketPair() {
        if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) fail(errno);
    }
    SocketPair(const SocketPair&) = delete;
    SocketPair& operator=(const SocketPair&) = delete;
    ~SocketPair() {
        for (const int end : ends) {
            if (end >= 0) close(end);
        }
    }
    int take(size_t which) { return std::exchange(ends[which], -1); }

    int ends[2] = {-1, -1};
};

Process::Process(const std::string& executable) : Process(executable, SocketPair()) {}

Process::Process(const std::string& executable, SocketPair&& pair)
    : socket_(pair.take(0)), output_(memfd_create("zluda-compiler-output", MFD_CLOEXEC)) {
    const GuestDescriptor theirs(pair.take(1));
    Launch(executable, theirs.get(), output_.get()).run();
}

std::string Process::last_words() const {
    constexpr off_t kMostBytes = 4000;
    struct stat status{};
    if (!output_.is_still_ours() || fstat(output_.get(), &status) != 0) return "";
    std::string text(kMostBytes, '\0');
    const ssize_t count =
        pread(output_.get(), text.data(), text.size(), std::max<off_t>(status.st_size - kMostBytes, 0));
    text.resize(std::max<ssize_t>(count, 0));
    return text;
}

}  // namespace zluda::compiler
