// One call of an API function, to text or JSON.
#pragma once

#include <cstring>
#include <string>

#include "format/schema.h"
#include "format/writer.h"

namespace zluda::format {

struct Call {
    const Function* function;
    const void* const* arguments;  ///< The address of each.
    const void* result = nullptr;  ///< Null until the call has returned; then non-null even for void.

    /// It has returned, and not with an error code.
    bool succeeded() const;

    template <typename Value>
    Value argument(size_t index) const {
        Value value;
        std::memcpy(&value, arguments[index], sizeof(Value));  // NOLINT(bugprone-sizeof-expression): handles too.
        return value;
    }
};

/// Writes a key and a value for each argument; the caller begins and ends the list, and may add to it.
/// Before the call has returned no pointer is followed, which makes this safe in a signal handler.
void write_arguments(Writer& writer, const Call& call);

void write_result(Writer& writer, const Call& call);

/// `cuMemAlloc_v2(dptr: 0x7f3a40000000, bytesize: 4096) -> CUDA_SUCCESS`
std::string to_text(const Call& call);

}  // namespace zluda::format
