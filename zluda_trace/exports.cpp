// The exported functions of one tracing library. It is compiled once for each, with these macros:
// ZLUDA_API (blas), ZLUDA_API_SONAME, ZLUDA_API_VARIABLE and ZLUDA_API_UNAVAILABLE; see trace::Api.
#define ZLUDA_STRING(...) ZLUDA_STRING_AS_IS(__VA_ARGS__)
#define ZLUDA_STRING_AS_IS(...) #__VA_ARGS__
#define ZLUDA_JOIN(left, right) ZLUDA_JOIN_AS_IS(left, right)
#define ZLUDA_JOIN_AS_IS(left, right) left##right
#define ZLUDA_API_FUNCTIONS ZLUDA_JOIN(ZLUDA_API, _functions)

// clang-format off
#pragma GCC visibility push(default)
#include ZLUDA_STRING(format/headers/ZLUDA_API.h)
#pragma GCC visibility pop

#include "zluda_trace/boundary.h"

using zluda::trace::Same;

namespace zluda::trace {
Api this_api{ZLUDA_API_SONAME, ZLUDA_API_VARIABLE, format::ZLUDA_API_FUNCTIONS, ZLUDA_API_UNAVAILABLE};
}

#define ZLUDA_FUNCTION(index, Result, name, parameters, ...)                                         \
    extern "C" Result name parameters {                                                              \
        return zluda::trace::forward<Result>(zluda::trace::this_api, index __VA_OPT__(,) __VA_ARGS__); \
    }
#include ZLUDA_STRING(format/ZLUDA_API_FUNCTIONS.inc)
// clang-format on
