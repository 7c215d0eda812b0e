// Which branches may send the lanes of one warp different ways.
#pragma once

#include <vector>

namespace llvm {
class BasicBlock;
class Function;
class TargetMachine;
}  // namespace llvm

namespace zluda::compiler {

enum class BlockShape {
    any,
    whole_warps,  ///< The block's width is a multiple of 32.
};

/// The blocks that end in such a branch.
std::vector<llvm::BasicBlock*> find_divergent_branches(llvm::Function& function, const llvm::TargetMachine& machine,
                                                       BlockShape shape);

}  // namespace zluda::compiler
