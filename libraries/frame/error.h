// Failures inside a stand-in library. The entry point that catches one logs it and returns its status.
#pragma once

#include <cuda.h>

#include <string>

#include "libraries/frame/boundary.h"
#include "support/text.h"

namespace zluda::libraries {

/// One of the failures that all libraries have: &Statuses::invalid_value.
using CommonStatus = int Statuses::*;

[[noreturn]] void throw_error(CommonStatus status, const std::string& message);
[[noreturn]] void throw_error(int status, const std::string& message);

/// `status` is a CommonStatus, or an enumerator of the library.
template <typename Status, typename... Pieces>
[[noreturn]] void fail(Status status, const Pieces&... pieces) {
    throw_error(status, concat(pieces...));
}

/// For what the caller got wrong.
template <typename... Pieces>
void require(bool condition, const Pieces&... pieces) {
    if (!condition) fail(&Statuses::invalid_value, pieces...);
}

/// For what is valid, but beyond this library.
template <typename... Pieces>
void require_support(bool condition, const Pieces&... pieces) {
    if (!condition) fail(&Statuses::not_supported, pieces..., " is not supported");
}

/// What a pointer argument points to, which must not be null.
template <typename T>
T& pointee(T* pointer) {
    require(pointer != nullptr, "a pointer is null");
    return *pointer;
}

/// For calls of the driver.
void check(CUresult result);

}  // namespace zluda::libraries
