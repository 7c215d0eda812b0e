#include "zluda_trace/hooks/hooks.h"

namespace zluda::trace {

Hook find_hook(std::string_view function) {
    if (function.ends_with("_ptds") || function.ends_with("_ptsz")) function = function.substr(0, function.rfind('_'));
    for (const std::span<const HookRow> table :
         {proc_address_hooks(), export_table_hooks(), module_hooks(), launch_hooks(),
          settings().dump ? memory_hooks() : std::span<HookRow>()}) {
        const auto found = std::ranges::find(table, function, &HookRow::function);
        if (found != table.end()) return found->hook;
    }
    return nullptr;
}

}  // namespace zluda::trace
