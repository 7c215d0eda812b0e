// The calls whose meaning the tracer follows. Each file in this folder has a table of them.
#pragma once

#include <span>
#include <string_view>

#include "zluda_trace/interception.h"

namespace zluda::trace {

struct HookRow {
    std::string_view function;  ///< Its symbol, without _ptds or _ptsz.
    Hook hook;
};

/// Programs find most of the driver through cuGetProcAddress and cuGetExportTable. These hand out our functions.
std::span<const HookRow> proc_address_hooks();
std::span<const HookRow> export_table_hooks();

std::span<const HookRow> module_hooks();
std::span<const HookRow> launch_hooks();
/// Only dumps need these.
std::span<const HookRow> memory_hooks();

/// Null for a function that is only logged.
Hook find_hook(std::string_view function);

}  // namespace zluda::trace
