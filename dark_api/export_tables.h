// The undocumented tables of functions that NVIDIA's libraries get from cuGetExportTable.
#pragma once

#include <cuda.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "dark_api/fatbin.h"

namespace zluda::dark_api {

using Uuid = std::array<uint8_t, 16>;

/// The names are ours.
enum class Table : uint8_t {
    runtime,
    runtime_hooks,
    tools_thread,
    context_storage,
    handshake,
    context_checks,
    tools_context,
    tools_module,
};

struct TableLayout {
    Table table;
    const char* name;
    Uuid id;
    size_t slots;
    bool starts_with_size = true;  ///< Slot 0 holds the table's size in bytes.
};

/// In the order of Table.
std::span<const TableLayout> table_layouts();

/// Null for an unknown table.
const TableLayout* find_table(const CUuuid& id);

using StorageDestructor = void (*)(CUcontext context, void* key, void* value);
using FunctionVisitor = void (*)(void* data, CUfunction function, const char* name);

/// Calls ROW(table, slot, name, result, (parameters)) for every function whose meaning is known.
// clang-format off
#define ZLUDA_DARK_FUNCTIONS(ROW)                                                                                      \
    ROW(runtime, 1, load_module, CUresult, (CUmodule* module, const FatbinWrapper* wrapper))                           \
    ROW(runtime, 2, get_primary_context, CUresult, (CUcontext* context, CUdevice device))                              \
    ROW(runtime, 6, load_module_with_options, CUresult,                                                                \
        (CUmodule* module, const FatbinWrapper* wrapper, void* options, void* values, unsigned count))                 \
    ROW(runtime, 7, notify_unload, void, (size_t token))                                                               \
    ROW(runtime, 8, load_module_from_fatbin, CUresult,                                                                 \
        (const FatbinHeader* fatbin, CUmodule* module, void* options, void* values, unsigned count))                   \
    ROW(runtime, 12, preload_compilers, CUresult, ())                                                                  \
    ROW(runtime_hooks, 2, get_call_hooks, void, (void** flags, size_t* count))                                         \
    ROW(runtime_hooks, 6, get_event_hooks, void, (void** flags, size_t* count))                                        \
    ROW(tools_thread, 2, get_current_context, CUresult, (CUcontext* context))                                          \
    ROW(context_storage, 0, storage_put, CUresult,                                                                     \
        (CUcontext context, void* key, void* value, StorageDestructor destructor))                                     \
    ROW(context_storage, 1, storage_remove, CUresult, (CUcontext context, void* key))                                  \
    ROW(context_storage, 2, storage_get, CUresult, (void** value, CUcontext context, void* key))                       \
    ROW(handshake, 1, answer_handshake, CUresult, (uint32_t version, uint64_t unix_seconds, uint8_t* answer))          \
    ROW(context_checks, 2, check_context, CUresult, (CUcontext context, uint32_t* flag, void** unused))                \
    ROW(context_checks, 3, check_process, uint32_t, ())                                                                \
    ROW(tools_context, 4, get_context_id, CUresult, (CUcontext context, uint64_t* id))                                 \
    ROW(tools_module, 7, visit_functions, uint32_t,                                                                    \
        (CUcontext context, CUmodule module, FunctionVisitor visit, void* data))
// clang-format on

}  // namespace zluda::dark_api
