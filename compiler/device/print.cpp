// printf and assert. The device only gathers the arguments into a record; the driver formats them.
#include "compiler/abi/device_runtime.h"

namespace {

using zluda::abi::PrintBuffer;
using zluda::abi::PrintRecord;
using zluda::abi::Status;

/// NVIDIA's limit.
constexpr int kMostArguments = 32;

/// Counts bytes, and stores those that lie within its room.
class Writer {
public:
    Writer(char* start, uint32_t room) : start_(start), room_(room) {}

    void put(uint64_t number) {
        if (size_ + sizeof number <= room_) *reinterpret_cast<uint64_t*>(start_ + size_) = number;
        size_ += sizeof number;
    }

    void put(const char* text) {
        if (text == nullptr) text = "(null)";
        uint32_t length = 0;
        for (; text[length] != '\0'; ++length) {
            if (size_ + length + 1 < room_) start_[size_ + length] = text[length];
        }
        // The buffer is zero, so the NUL and the padding are there already.
        size_ += (length + 8) / 8 * 8;
    }

    uint32_t size() const { return size_; }

private:
    char* start_;
    uint32_t room_;
    uint32_t size_ = sizeof(PrintRecord);
};

/// `write` runs twice: to measure the record, then to fill it.
template <typename Write>
void add_record(Status* status, PrintBuffer* buffer, PrintRecord::Kind kind, const Write& write) {
    Writer measure(nullptr, 0);
    write(measure);
    const uint64_t offset =
        __scoped_atomic_fetch_add(&buffer->used, measure.size(), __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
    if (offset + measure.size() <= buffer->capacity) {
        char* start = reinterpret_cast<char*>(buffer + 1) + offset;
        auto* record = reinterpret_cast<PrintRecord*>(start);
        record->size = measure.size();
        Writer fill(start, measure.size());
        write(fill);
        __atomic_store(&record->kind, &kind, __ATOMIC_RELEASE);
    }
    __atomic_store_n(&status->has_output, 1, __ATOMIC_RELEASE);
}

/// vprintf's arguments: each is aligned to its size.
class Arguments {
public:
    explicit Arguments(const char* start) : start_(start) {}

    template <typename Type>
    Type next() {
        offset_ = (offset_ + sizeof(Type) - 1) / sizeof(Type) * sizeof(Type) + sizeof(Type);
        return ++count_ <= kMostArguments && start_ != nullptr
                   ? *reinterpret_cast<const Type*>(start_ + offset_ - sizeof(Type))
                   : Type{};
    }

    int count() const { return count_; }

private:
    const char* start_;
    uint32_t offset_ = 0;
    int count_ = 0;
};

bool is_among(char letter, const char* letters) {
    while (*letters != '\0' && *letters != letter) ++letters;
    return *letters != '\0';
}

/// Returns the number of arguments.
int write_arguments(Writer& writer, const char* format, Arguments arguments) {
    while (*format != '\0') {
        if (*format++ != '%') continue;
        bool is_long = false;
        for (; is_among(*format, "-+ #0123456789.*hlLjzt"); ++format) {
            if (*format == '*') writer.put(arguments.next<uint32_t>());
            is_long |= is_among(*format, "lLjzt");
        }
        if (*format == 's') {
            writer.put(arguments.next<const char*>());
        } else if (is_among(*format, "aAeEfFgGp") || (is_long && is_among(*format, "diouxX"))) {
            writer.put(arguments.next<uint64_t>());
        } else if (is_among(*format, "cdiouxX")) {
            writer.put(arguments.next<uint32_t>());
        }
        if (*format != '\0') ++format;
    }
    return arguments.count();
}

}  // namespace

extern "C" [[gnu::noinline]] int zluda_print(Status* status, PrintBuffer* buffer, const char* format,
                                             const char* arguments) {
    if (format == nullptr) return -1;
    int count = 0;
    add_record(status, buffer, PrintRecord::Kind::print, [&](Writer& writer) {
        writer.put(format);
        count = write_arguments(writer, format, Arguments(arguments));
    });
    return count;
}

extern "C" [[gnu::noinline]] void zluda_report_assertion(Status* status, PrintBuffer* buffer, const char* expression,
                                                         const char* file, const char* function, uint32_t line,
                                                         uint32_t block_x, uint32_t block_y, uint32_t block_z,
                                                         uint32_t thread_x, uint32_t thread_y, uint32_t thread_z) {
    const char* const texts[] = {expression, file, function};
    const uint32_t numbers[] = {line, block_x, block_y, block_z, thread_x, thread_y, thread_z};
    add_record(status, buffer, PrintRecord::Kind::assertion, [&](Writer& writer) {
        for (const char* text : texts) writer.put(text);
        for (const uint32_t number : numbers) writer.put(number);
    });
}
