// How an exported function hands its call to the tracer. The tracer itself lives in the tracing libcuda.so.1, on which
// the other tracing libraries depend, so that all share one log.
#pragma once

#include <atomic>
#include <cstddef>
#include <type_traits>

#include "format/apis.h"

namespace zluda::trace {

class TracedLibrary;

/// A library that we stand in for.
struct Api {
    const char* soname;
    const char* variable;  ///< In the environment, the path of the real one.
    format::Functions (*functions)();
    int unavailable;  ///< The status that a call returns if the real function cannot be found.
    std::atomic<TracedLibrary*> library = nullptr;
};

/// A call whose types have been erased.
struct Invocation {
    const void* const* arguments;
    void* result;
    void (*run)(void* target, const void* closure);  ///< Calls `target` and stores the result.
    const void* closure;
};

extern "C" {
/// Makes the call of function number `index`, and logs it.
[[gnu::visibility("default")]] void zluda_trace_call(Api& api, size_t index, const Invocation& invocation);
/// A symbol of the real library, or null.
[[gnu::visibility("default")]] void* zluda_trace_find(Api& api, const char* symbol) noexcept;
}

/// Lets any type, even that of a function pointer, stand in front of a name.
template <typename Type>
using Same = Type;

template <typename Result, typename... Arguments>
Result forward(Api& api, size_t index, Arguments... arguments) {
    std::conditional_t<std::is_void_v<Result>, int, Result> result{};
    const auto closure = [&](void* target) {
        const auto function = reinterpret_cast<Result (*)(Arguments...)>(target);
        if constexpr (std::is_void_v<Result>) {
            function(arguments...);
        } else {
            result = function(arguments...);
        }
    };
    const auto run = [](void* target, const void* erased) { (*static_cast<decltype(&closure)>(erased))(target); };
    const void* const addresses[] = {static_cast<const void*>(&arguments)..., nullptr};
    zluda_trace_call(api, index, {addresses, static_cast<void*>(&result), run, &closure});
    return static_cast<Result>(result);
}

}  // namespace zluda::trace
