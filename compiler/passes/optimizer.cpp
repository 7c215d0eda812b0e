#include "compiler/passes/optimizer.h"

#include <llvm/Passes/PassBuilder.h>

#include <algorithm>

#include "compiler/passes/freeze_conditions.h"
#include "compiler/passes/global_pointers.h"
#include "compiler/passes/limit_fusion.h"
#include "compiler/passes/private_arrays.h"
#include "compiler/passes/recover_pointers.h"

namespace zluda::compiler {
namespace {

// Pointers are recovered twice: unoptimised PTX keeps addresses in its frame, which only the first round frees.
constexpr const char* kPipelines[] = {
    "function(sroa,freeze-conditions,simplifycfg),always-inline,cgscc(inline),globaldce,"
    "function(sroa,recover-pointers,infer-address-spaces,adce,sroa,early-cse,recover-pointers,infer-address-spaces,"
    "adce,sroa,freeze-conditions,instcombine<no-verify-fixpoint>,simplifycfg,early-cse<memssa>,mark-global-pointers,"
    "infer-address-spaces,instcombine<no-verify-fixpoint>,adce,simplifycfg,limit-fusion)",

    "always-inline,function(sroa<preserve-cfg>,early-cse,infer-address-spaces,instcombine<no-verify-fixpoint>)",

    "globaldce,function(infer-alignment,index-private-arrays),amdgpu-attributor",
};

/// One of our own, none of which changes the control flow.
struct OwnPass : llvm::PassInfoMixin<OwnPass> {
    llvm::StringRef label;
    void (*transform)(llvm::Function&);

    llvm::PreservedAnalyses run(llvm::Function& function, llvm::FunctionAnalysisManager& /*analyses*/) const {
        transform(function);
        return llvm::PreservedAnalyses::allInSet<llvm::CFGAnalyses>();
    }
};

constexpr OwnPass kOwnPasses[] = {
    {.label = "freeze-conditions", .transform = freeze_conditions},
    {.label = "index-private-arrays", .transform = index_private_arrays},
    {.label = "limit-fusion", .transform = limit_fusion},
    {.label = "mark-global-pointers", .transform = mark_global_pointers},
    {.label = "recover-pointers", .transform = recover_pointers},
};

}  // namespace

void optimize(llvm::Module& module, llvm::TargetMachine& machine, Stage stage) {
    llvm::LoopAnalysisManager loops;
    llvm::FunctionAnalysisManager functions;
    llvm::CGSCCAnalysisManager call_graph;
    llvm::ModuleAnalysisManager modules;
    llvm::PassBuilder builder(&machine);
    builder.registerModuleAnalyses(modules);
    builder.registerCGSCCAnalyses(call_graph);
    builder.registerFunctionAnalyses(functions);
    builder.registerLoopAnalyses(loops);
    builder.crossRegisterProxies(loops, functions, call_graph, modules);
    builder.registerPipelineParsingCallback([](llvm::StringRef name, llvm::FunctionPassManager& passes,
                                               llvm::ArrayRef<llvm::PassBuilder::PipelineElement>) {
        const OwnPass* pass = std::ranges::find(kOwnPasses, name, &OwnPass::label);
        if (pass != std::end(kOwnPasses)) passes.addPass(OwnPass(*pass));
        return pass != std::end(kOwnPasses);
    });

    llvm::ModulePassManager passes;
    llvm::cantFail(builder.parsePassPipeline(passes, kPipelines[static_cast<int>(stage)]));
    passes.run(module, modules);
}

}  // namespace zluda::compiler
