// Any dump gives a launch or a clear error. The input is a launch.json, a NUL, and the file of every buffer.
#include "tests/fuzz/readers/harness.h"
#include "zluda_trace/dump/launch_record.h"
#include "zluda_trace/dump/pointers.h"

namespace zluda::trace {
namespace {

void find_pointers(std::string_view bytes, uint64_t address, const LaunchRecord& record) {
    for_each_pointer(bytes, address, record.buffers, [&](size_t offset, uint64_t pointer, const auto& target) {
        require(offset + sizeof(pointer) <= bytes.size(), "a pointer lies within the bytes");
        require(pointer - target.address <= target.size, "a pointer points into its target");
    });
}

void read_buffer(std::string_view file, const LaunchRecord::Buffer& buffer, const LaunchRecord& record) try {
    const std::string bytes = decompress_buffer(file, buffer.size);
    require(bytes.size() == buffer.size, "a buffer has its recorded size");
    find_pointers(bytes, buffer.address, record);
} catch (const DumpError& error) {
    require(*error.what() != '\0', "an error has a message");
}

void read_dump(std::string_view json, std::string_view buffer_file) {
    LaunchRecord record;
    try {
        record = parse_launch_record(json);
    } catch (const DumpError&) {
        return;
    }
    const std::string written = to_json(record);
    require(to_json(parse_launch_record(written)) == written, "writing keeps the record", written);
    demangled(record.kernel);
    for (const LaunchRecord::Argument& each : record.arguments) find_pointers(each.bytes, each.offset, record);
    for (const LaunchRecord::Buffer& buffer : record.buffers) read_buffer(buffer_file, buffer, record);
}

}  // namespace
}  // namespace zluda::trace

int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
    const std::string_view input(reinterpret_cast<const char*>(bytes), size);
    const std::string_view json = input.substr(0, input.find('\0'));
    zluda::trace::read_dump(json, input.substr(std::min(size, json.size() + 1)));
    return 0;
}
