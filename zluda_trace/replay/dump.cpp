#include "zluda_trace/replay/dump.h"

#include <algorithm>
#include <filesystem>

#include "support/files.h"
#include "support/text.h"

namespace zluda::trace {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kMaxRecordBytes = uint64_t{256} << 20;
constexpr uint64_t kMaxPtxBytes = UINT32_MAX;

template <typename Decode>
auto decode_file(const fs::path& path, uint64_t most_bytes, Decode decode) try {
    // A link in a stranger's dump could lead to a pipe or a device, which need never end.
    if (fs::is_other(path)) throw DumpError("it is not a plain file");
    if (fs::exists(path) && fs::file_size(path) > most_bytes)
        throw DumpError(concat("it has more than ", most_bytes, " bytes"));
    return decode(read_file(path));
} catch (const DumpError& error) {
    throw DumpError(concat("cannot use ", path.string(), ": ", error.what()));
} catch (const std::system_error& error) {
    throw DumpError(concat("the dump is incomplete: ", error.what()));
}

Dump read_dump(const fs::path& folder) {
    return {folder, decode_file(folder / kLaunchFile, kMaxRecordBytes, parse_launch_record)};
}

}  // namespace

std::vector<std::string> Dump::read_ptx() const {
    std::vector<std::string> texts;
    texts.reserve(record.ptx_files.size());
    for (const std::string& name : record.ptx_files) {
        texts.push_back(decode_file(fs::path(folder) / name, kMaxPtxBytes, [](std::string text) { return text; }));
    }
    return texts;
}

std::string Dump::read_buffer(const LaunchRecord::Buffer& buffer, const std::string& file) const {
    // Compression adds far less than this to bytes that it cannot shrink.
    const uint64_t most_bytes = 2 * buffer.size + 1024;
    return decode_file(fs::path(folder) / ".." / kBufferFolder / file, most_bytes,
                       [&](const std::string& packed) { return decompress_buffer(packed, buffer.size); });
}

std::vector<Dump> find_dumps(const std::string& folder) {
    if (!fs::is_directory(folder)) throw DumpError(concat(folder, " is not a folder"));
    if (fs::exists(fs::path(folder) / kLaunchFile)) return {read_dump(folder)};

    std::vector<Dump> dumps;
    std::string runs;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
        if (!entry.is_directory()) continue;
        if (fs::is_directory(entry.path() / kBufferFolder)) {
            runs += " " + entry.path().string();
        } else if (entry.path().filename().string().starts_with(kLaunchFolderPrefix)) {
            dumps.push_back(read_dump(entry.path()));
        }
    }
    if (dumps.empty()) {
        throw DumpError(concat(folder, " holds no dumps; ",
                               runs.empty() ? "`zluda --dump REGEX -- PROGRAM` makes them" : "name one run:" + runs));
    }
    std::ranges::sort(dumps, {}, [](const Dump& dump) { return dump.record.number; });
    return dumps;
}

}  // namespace zluda::trace
