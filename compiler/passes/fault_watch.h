#pragma once

#include <cstddef>

namespace llvm {
class Module;
}

namespace zluda::compiler {

/// A trap ends only its own wave, and others that wait for that wave would wait for ever. In a module that can trap,
/// this lets every spin loop end its wave once abi::Status, at that place of the import table, shows a fault.
void end_waits_on_fault(llvm::Module& module, size_t status_import);

}  // namespace zluda::compiler
