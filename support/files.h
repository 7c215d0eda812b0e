// Whole files. Each function throws std::system_error, with the path in its message.
#pragma once

#include <string>
#include <string_view>

namespace zluda {

/// Closes its descriptor, which is negative if open() has failed.
class OpenFile {
public:
    explicit OpenFile(int descriptor) : descriptor_(descriptor) {}
    OpenFile(const OpenFile&) = delete;
    OpenFile& operator=(const OpenFile&) = delete;
    ~OpenFile();
    int get() const { return descriptor_; }

private:
    int descriptor_;
};

std::string read_all(const OpenFile& file, const std::string& path);
void write_all(const OpenFile& file, std::string_view content, const std::string& path);

std::string read_file(const std::string& path);

void write_file(const std::string& path, std::string_view content);

/// Readers see the old file or the whole new one, even if the process is killed. Only its owner can read it.
void write_file_atomically(const std::string& path, std::string_view content);
/// Until it is whole, its name ends in this and six letters.
inline constexpr std::string_view kPartialSuffix = ".partial-";

/// Creates the folder and its missing parents, open to their owner alone.
void create_private_folder(const std::string& path);

}  // namespace zluda
