// Messages on standard error. ZLUDA_LOG sets the level; by default only errors show.
#pragma once

#include <string_view>

#include "support/text.h"

namespace zluda::log {

enum class Level { trace, debug, info, warning, error, off };

bool enabled(Level level) noexcept;
void write(Level level, std::string_view message) noexcept;

template <typename... Pieces>
void at(Level level, const Pieces&... pieces) {
    if (enabled(level)) write(level, concat(pieces...));
}

/// Only for what the user must act on: name the cause and the remedy.
template <typename... Pieces>
void error(const Pieces&... pieces) {
    at(Level::error, pieces...);
}

template <typename... Pieces>
void warning(const Pieces&... pieces) {
    at(Level::warning, pieces...);
}

template <typename... Pieces>
void info(const Pieces&... pieces) {
    at(Level::info, pieces...);
}

template <typename... Pieces>
void debug(const Pieces&... pieces) {
    at(Level::debug, pieces...);
}

}  // namespace zluda::log
