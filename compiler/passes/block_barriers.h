// AMD has one barrier, for the whole block. Barriers for a part of it are built in shared memory, in the kernels that
// have any.
#pragma once

#include "compiler/passes/sync_point.h"
#include "compiler/target/hardware.h"

namespace zluda::compiler {

class BlockBarriers {
public:
    /// Looks at all of the module's barriers.
    explicit BlockBarriers(llvm::Module& module);

    /// The body of a block-wide sync point.
    ir::Value emit(const Hardware& hardware, SyncKind kind, ir::Value name, ir::Value threads, ir::Value vote);

    /// After all of emit(): lets the kernels set up their barriers, and report the end of each warp.
    void prepare_kernels(const Target& target);

private:
    ir::Value in_hardware(const Hardware& hardware, SyncKind kind, ir::Value vote);
    ir::Value in_software(const Hardware& hardware, SyncKind kind, ir::Value name, ir::Value threads, ir::Value vote);

    llvm::Module& module_;
    bool any_partial_ = false;
    bool all_in_software_ = false;  ///< Some barrier is used both with and without a thread count.
};

/// The shared memory that the compiler has added to a kernel.
uint32_t reserved_shared_bytes(llvm::Function& kernel);

}  // namespace zluda::compiler
