// Reads from bytes that may be cut off or hostile. `what` names them in the message.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "dark_api/fatbin.h"

namespace zluda::dark_api {

inline std::string_view slice(std::string_view bytes, uint64_t offset, uint64_t size, const char* what) {
    if (offset > bytes.size() || size > bytes.size() - offset) {
        throw FormatError(std::string(what) + " is cut off or damaged: a part of it lies beyond its end");
    }
    return bytes.substr(offset, size);
}

template <typename Fields>
Fields read(std::string_view bytes, uint64_t offset, const char* what) {
    Fields fields;
    slice(bytes, offset, sizeof(fields), what).copy(reinterpret_cast<char*>(&fields), sizeof(fields));
    return fields;
}

}  // namespace zluda::dark_api
