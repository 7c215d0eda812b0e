// Memory for the small arrays of a syntax tree, which all die together.
#pragma once

#include <memory>
#include <memory_resource>
#include <span>
#include <string_view>
#include <type_traits>

namespace zluda::ptx {

class Arena {
public:
    template <typename T>
    std::span<T> copy(std::span<const T> items) {
        static_assert(std::is_trivially_destructible_v<T>);
        if (items.empty()) return {};
        auto* room = static_cast<T*>(memory_.allocate(items.size_bytes(), alignof(T)));
        std::uninitialized_copy(items.begin(), items.end(), room);
        return {room, items.size()};
    }

    std::string_view copy(std::string_view text) { return {copy<char>(text).data(), text.size()}; }

private:
    std::pmr::monotonic_buffer_resource memory_;
};

}  // namespace zluda::ptx
