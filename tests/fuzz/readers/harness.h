// What each reader's harness defines, for libFuzzer or for replay.cpp to call.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size);

namespace zluda {

/// For a promise that the reader has broken without crashing.
inline void require(bool holds, std::string_view promise, std::string_view detail = "") {
    if (holds) return;
    std::fprintf(stderr, "untrue: %.*s\n%.*s\n", static_cast<int>(promise.size()), promise.data(),
                 static_cast<int>(detail.size()), detail.data());
    std::abort();
}

}  // namespace zluda
