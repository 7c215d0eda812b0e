#include "compiler/client/remote.h"

#include <elf.h>
#include <pthread.h>

#include <algorithm>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <list>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>

#include "compiler/client/channel.h"
#include "compiler/client/process.h"
#include "compiler/client/wire.h"
#include "support/environment.h"
#include "support/paths.h"
#include "support/text.h"

namespace zluda::compiler {
namespace {

constexpr std::chrono::seconds kDefaultTimeLimit{600};
constexpr unsigned kMaxProcesses = 16;

[[noreturn]] void fail(const std::string& message) { throw CompileError(CompileError::Kind::internal, message); }

[[noreturn]] void fail_to_start(const std::string& executable, const std::string& cause) {
    fail(concat("cannot start the compiler ", executable, ": ", cause, ". Build or install zluda-cpp again."));
}

struct Worker {
    explicit Worker(const std::string& path) : executable(path), process(path) {}

    std::string executable;
    Process process;
    bool is_busy = true;
    bool has_answered = false;
};

/// All the compiler processes of this program.
class Pool {
public:
    using Handle = std::list<Worker>::iterator;

    static Pool& instance() {
        [[maybe_unused]] static const bool created = [] {
            current_ = new Pool;  // Never destroyed: threads may compile while the program exits.
            pthread_atfork([] { current_->mutex_.lock(); }, [] { current_->mutex_.unlock(); }, start_anew);
            return true;
        }();
        return *current_;
    }

    Handle acquire(const std::string& executable) {
        std::unique_lock lock(mutex_);
        const auto limit = std::clamp(std::thread::hardware_concurrency(), 1U, kMaxProcesses);
        released_.wait(lock, [&] { return std::ranges::count_if(workers_, &Worker::is_busy) < limit; });
        workers_.remove_if([](const Worker& each) { return !each.is_busy && !each.process.socket().is_still_ours(); });
        const auto idle = std::ranges::find_if(
            workers_, [&](const Worker& each) { return !each.is_busy && each.executable == executable; });
        if (idle != workers_.end()) {
            idle->is_busy = true;
            return idle;
        }
        try {
            return workers_.emplace(workers_.end(), executable);
        } catch (const std::system_error& error) {
            fail_to_start(executable, error.code().message());
        }
    }

    void release(Handle worker, bool keep) {
        const std::lock_guard lock(mutex_);
        worker->is_busy = false;
        if (!keep) workers_.erase(worker);
        released_.notify_all();
    }

private:
    /// A forked child must neither talk to its parent's compilers nor keep them alive by holding their sockets.
    static void start_anew() {
        current_->workers_.clear();
        current_ = new Pool;
    }

    static inline Pool* current_ = nullptr;
    std::mutex mutex_;
    std::condition_variable released_;
    std::list<Worker> workers_;
};

/// A worker for one request. Unless it answers, it is ended.
class Lease {
public:
    explicit Lease(const std::string& executable) : pool_(Pool::instance()), worker_(pool_.acquire(executable)) {}
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease() { pool_.release(worker_, outcome_ == Transfer::done); }

    const Worker& worker() const { return *worker_; }

    Transfer ask(std::string_view question, std::string& answer, Deadline deadline) {
        const int socket = worker_->process.socket().get();
        const Transfer sent = send_message(socket, question, deadline);
        outcome_ = sent == Transfer::done ? receive_message(socket, answer, deadline) : sent;
        if (outcome_ == Transfer::done) worker_->has_answered = true;
        return outcome_;
    }

private:
    Pool& pool_;
    Pool::Handle worker_;
    Transfer outcome_ = Transfer::closed;
};

template <typename Record>
Record record_at(std::string_view bytes, uint64_t offset) {
    Record record{};
    if (offset <= bytes.size() && sizeof record <= bytes.size() - offset)
        std::memcpy(&record, &bytes[offset], sizeof record);
    return record;
}

/// Linkers put the notes right behind the headers, so the start of the file is enough.
std::string_view find_build_id(std::string_view elf) {
    const auto header = record_at<Elf64_Ehdr>(elf, 0);
    for (size_t index = 0; index < header.e_phnum; ++index) {
        const auto segment = record_at<Elf64_Phdr>(elf, header.e_phoff + index * sizeof(Elf64_Phdr));
        if (segment.p_type != PT_NOTE || segment.p_offset > elf.size()) continue;
        std::string_view notes = elf.substr(segment.p_offset, segment.p_filesz);
        while (!notes.empty()) {
            const auto note = record_at<Elf64_Nhdr>(notes, 0);
            const auto padded = [](uint64_t size) { return (size + 3) / 4 * 4; };
            notes.remove_prefix(std::min(notes.size(), sizeof note + padded(note.n_namesz)));
            if (note.n_type == NT_GNU_BUILD_ID) return notes.substr(0, note.n_descsz);
            notes.remove_prefix(std::min(notes.size(), padded(note.n_descsz)));
        }
    }
    return {};
}

}  // namespace

RemoteCompiler RemoteCompiler::installed() {
    const std::string seconds = variable("ZLUDA_COMPILE_TIMEOUT");
    return {paths::helpers() + "/zluda-compiler",
            !seconds.empty() ? std::chrono::seconds(std::min(std::strtoul(seconds.c_str(), nullptr, 10), 1UL << 30))
                             : kDefaultTimeLimit};
}

Compiled RemoteCompiler::compile(const Request& request) const {
    const std::string question = encode(request);
    const std::string subject = request.kernels.size() == 1 ? concat("the kernel ", request.kernels[0]) : "this module";
    while (true) {
        Lease lease(executable);
        std::string answer;
        const Deadline deadline = time_limit.count() != 0 ? std::chrono::steady_clock::now() + time_limit : kNoDeadline;
        const Transfer outcome = lease.ask(question, answer, deadline);
        if (outcome == Transfer::done) return decode_result(answer);
        if (outcome == Transfer::timed_out) {
            fail(concat("the compiler did not finish ", subject, " in ", time_limit.count() / 1000,
                        " s. Set ZLUDA_COMPILE_TIMEOUT to more seconds, or to 0 for no limit."));
        }
        // One that has been waiting may have been killed meanwhile. Only the crash of a new one is this request's
        // fault.
        if (!lease.worker().has_answered) {
            fail(concat("the compiler crashed on ", subject, ". Please report this, with the PTX.\n",
                        lease.worker().process.last_words()));
        }
    }
}

std::string RemoteCompiler::build_id() const {
    std::FILE* file = std::fopen(executable.c_str(), "rbe");
    if (file == nullptr) fail_to_start(executable, std::generic_category().message(errno));
    std::string start(4096, '\0');
    start.resize(std::fread(start.data(), 1, start.size(), file));
    std::fclose(file);
    const std::string_view id = find_build_id(start);
    if (id.empty()) fail_to_start(executable, "it has no build id");
    return std::string(id);
}

}  // namespace zluda::compiler
