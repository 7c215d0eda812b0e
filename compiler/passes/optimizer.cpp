#include "compiler/passes/optimizer.h"

#include <llvm/Passes/PassBuilder.h>

#include "compiler/passes/recover_pointers.h"

namespace zluda::compiler {
namespace {

// Pointers are recovered twice: unoptimised PTX keeps addresses in its frame, which only the first round frees.
constexpr const char* kPipelines[] = {
    "function(sroa,simplifycfg),always-inline,cgscc(inline),globaldce,"
    "function(sroa,recover-pointers,infer-address-spaces,adce,sroa,early-cse,recover-pointers,infer-address-spaces,"
    "adce,"
    "sroa,instcombine<no-verify-fixpoint>,simplifycfg,early-cse<memssa>,infer-address-spaces,"
    "instcombine<no-verify-fixpoint>,adce,simplifycfg)",

    "always-inline,function(sroa<preserve-cfg>,early-cse,infer-address-spaces,instcombine<no-verify-fixpoint>)",

    "globaldce,amdgpu-attributor",
};

struct RecoverPointers : llvm::PassInfoMixin<RecoverPointers> {
    static llvm::PreservedAnalyses run(llvm::Function& function, llvm::FunctionAnalysisManager& /*analyses*/) {
        recover_pointers(function);
        return llvm::PreservedAnalyses::allInSet<llvm::CFGAnalyses>();
    }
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
        if (name != "recover-pointers") return false;
        passes.addPass(RecoverPointers());
        return true;
    });

    llvm::ModulePassManager passes;
    llvm::cantFail(builder.parsePassPipeline(passes, kPipelines[static_cast<int>(stage)]));
    passes.run(module, modules);
}

}  // namespace zluda::compiler
