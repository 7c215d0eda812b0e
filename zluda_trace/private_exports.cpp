// NVIDIA's libraries call each other through symbols that no header declares. So each symbol of the real library is
// exported as a bare jump to it. The jumps are weak: a traced function of the same name replaces its jump.
#include "zluda_trace/boundary.h"

#define ZLUDA_SYMBOL(name)                                               \
    [[gnu::used]] static void* target_of_##name asm("target_of_" #name); \
    asm(".text; .weak " #name "; .type " #name ", @function; " #name ": jmp *target_of_" #name "(%rip)");
#include "real_symbols.inc"
#undef ZLUDA_SYMBOL

namespace zluda::trace {

extern Api this_api;

// A jump cannot look its target up when it is first taken.
[[gnu::constructor]] static void find_targets() {
#define ZLUDA_SYMBOL(name) target_of_##name = zluda_trace_find(this_api, #name);
#include "real_symbols.inc"
#undef ZLUDA_SYMBOL
}

}  // namespace zluda::trace
