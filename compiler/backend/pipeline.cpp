#include "compiler/backend/pipeline.h"

#include <llvm/Pass.h>
#include <llvm/PassInfo.h>
#include <llvm/Support/CommandLine.h>

#include <algorithm>
#include <string_view>

#include "compiler/backend/cheaper_forms.h"
#include "compiler/backend/llvm_errata.h"

namespace zluda::compiler {
namespace {

/// By the names that llc gives them. Most of their cost is in the analyses that they ask for.
constexpr std::string_view kLeftOut[] = {
    // For other languages, other processors, or instrumentation.
    "amdgpu-printf-runtime-binding",
    "amdgpu-lower-ctor-dtor",
    "amdgpu-image-intrinsic-opt",
    "amdgpu-export-kernel-runtime-handles",
    "amdgpu-sw-lower-lds",
    "amdgpu-lower-buffer-fat-pointers",
    "mergeicmps",
    "expand-memcmp",
    "replace-with-veclib",
    "partially-inline-libcalls",
    "post-inline-ee-instrument",
    "scalarize-masked-mem-intrin",
    "lowerinvoke",
    "objc-arc-contract",
    "callbrprepare",
    "safe-stack",
    "fixup-statepoint-caller-saved",
    "fentry-insert",
    "xray-instrumentation",
    "machine-sanmd",
    "stack-frame-layout",
    "amdgpu-nsa-reassign",
    "remove-loads-into-fake-uses",
    // PTX has been through the like of these.
    "slsr",
    "nary-reassociate",
    "consthoist",
    "flattencfg",
};

std::string_view name_of(const llvm::Pass& pass) {
    const llvm::PassInfo* info = llvm::Pass::lookupPassInfo(pass.getPassID());
    return info != nullptr ? info->getPassArgument() : "";
}

}  // namespace

BackEndPasses::BackEndPasses(const Target& target) : target_(target) {
    // Below this number of blocks, CodeGenPrepare starts the function anew after each change to its control flow.
    // It is set each time, as LLD resets all options.
    llvm::cl::getRegisteredOptions().lookup("cgpp-huge-func")->addOccurrence(0, "cgpp-huge-func", "0");
}

void BackEndPasses::add(llvm::Pass* pass) {
    std::unique_ptr<llvm::Pass> owned(pass);
    const std::string_view name = name_of(*pass);
    if (std::ranges::find(kLeftOut, name) != std::end(kLeftOut)) return;
    // No earlier, since the back end's own passes would undo the first and create the patterns of the second.
    if (name == "amdgpu-late-codegenprepare") PassManager::add(new_cheaper_forms(target_));
    if (name == "structurizecfg") PassManager::add(new_cures(target_));
    PassManager::add(owned.release());
}

}  // namespace zluda::compiler
