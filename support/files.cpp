#include "support/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "support/text.h"

namespace zluda {
namespace {

[[noreturn]] void fail(const char* action, const std::string& path) {
    const int cause = errno;
    throw std::system_error(cause, std::generic_category(), std::string("cannot ") + action + " " + path);
}

}  // namespace

OpenFile::~OpenFile() {
    if (descriptor_ >= 0) close(descriptor_);
}

void write_all(const OpenFile& file, std::string_view content, const std::string& path) {
    if (file.get() < 0) fail("create", path);
    while (!content.empty()) {
        const ssize_t written = write(file.get(), content.data(), content.size());
        if (written < 0 && errno != EINTR) fail("write", path);
        if (written > 0) content.remove_prefix(written);
    }
}

std::string read_all(const OpenFile& file, const std::string& path) {
    struct stat status{};
    if (file.get() < 0 || fstat(file.get(), &status) != 0) fail("open", path);
    // Pipes and /proc files report no size.
    constexpr size_t kSpareRoom = 4096;
    std::string content(status.st_size + kSpareRoom, '\0');
    size_t filled = 0;
    while (const ssize_t count = read(file.get(), content.data() + filled, content.size() - filled)) {
        if (count < 0 && errno != EINTR) fail("read", path);
        if (count > 0) filled += count;
        if (filled == content.size()) content.resize(2 * filled);
    }
    content.resize(filled);
    return content;
}

std::string read_file(const std::string& path) {
    return read_all(OpenFile(open(path.c_str(), O_RDONLY | O_CLOEXEC)), path);
}

void write_file(const std::string& path, std::string_view content) {
    write_all(OpenFile(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)), content, path);
}

void write_file_atomically(const std::string& path, std::string_view content) {
    std::string temporary = concat(path, kPartialSuffix, "XXXXXX");
    const OpenFile file(mkostemp(temporary.data(), O_CLOEXEC));
    try {
        write_all(file, content, path);
        if (std::rename(temporary.c_str(), path.c_str()) != 0) fail("replace", path);
    } catch (...) {
        unlink(temporary.c_str());
        throw;
    }
}

void create_private_folder(const std::string& path) {
    for (size_t end = 0; end != std::string::npos;) {
        end = path.find('/', end + 1);
        if (mkdir(path.substr(0, end).c_str(), 0700) != 0 && errno != EEXIST) fail("create", path);
    }
}

}  // namespace zluda
