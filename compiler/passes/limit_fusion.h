#pragma once

namespace llvm {
class Function;
}

namespace zluda::compiler {

/// NVIDIA's assembler fuses a multiplication into additions only if nothing else needs the rounded product. LLVM would
/// fuse in any case, and x - floor(x) could then come out negative.
void limit_fusion(llvm::Function& function);

}  // namespace zluda::compiler
