// Any text gives a tree or diagnostics. A valid module survives printing, and its index and its slices are valid too.
#include "compiler/client/program.h"
#include "ptx/index.h"
#include "ptx/parser.h"
#include "tests/fuzz/readers/harness.h"
#include "tests/ptx/round_trip.h"

namespace zluda {
namespace {

std::string errors_found_by_index(const ptx::Source& source) {
    ptx::Index index(source);
    std::vector<ptx::Diagnostic> diagnostics = index.diagnostics();
    if (diagnostics.empty()) {
        for (const ptx::Function& function : index.module().functions) {
            if (!function.has_body) continue;
            const std::vector<ptx::Diagnostic>& found = index.uses(function).diagnostics;
            diagnostics.insert(diagnostics.end(), found.begin(), found.end());
        }
    }
    return render(source, diagnostics);
}

/// As the driver does, with text that may be valid or not.
void cut_kernels(const ptx::Source& source, bool is_valid) try {
    const compiler::Program program({source}, compiler::Program::Checking::index_only);
    for (const std::string_view name : program.kernel_names()) {
        for (const compiler::Unit& unit : program.request(*program.find_kernel(name), {}).units) {
            const std::string errors = render(unit.source, ptx::parse(unit.source).diagnostics);
            require(!is_valid || errors.empty(), "a slice of a valid module is valid", errors);
        }
    }
} catch (const compiler::CompileError& error) {
    require(error.kind() != compiler::CompileError::Kind::internal, "the fault is the module's", error.what());
}

/// Shorthand may stand for 64 MiB, which takes minutes to print under the sanitizers and shows nothing new.
bool is_huge(const ptx::Module& module) {
    size_t bytes = 0;
    for (const ptx::Initializer& initializer : module.initializers) bytes += initializer.bytes.size();
    return bytes > 100'000 || module.variables.size() > 10'000;
}

void read(const ptx::Source& source) {
    const ptx::ParseResult parsed = ptx::parse(source);
    const bool is_valid = render(source, parsed.diagnostics).empty();
    if (is_huge(*parsed.module)) return;
    const std::string index_errors = errors_found_by_index(source);
    if (is_valid) {
        require(index_errors.empty(), "the index takes what the parser takes", index_errors);
        const std::string errors = ptx::round_trip_errors(source);
        require(errors.empty(), "printing keeps the tree", errors);
    }
    cut_kernels(source, is_valid);
}

}  // namespace
}  // namespace zluda

int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
    zluda::read({"input.ptx", {bytes, bytes + size}});
    return 0;
}

// Each syntax error is an exception, after which AddressSanitizer sweeps all the frames that it keeps aside.
extern "C" const char* __asan_default_options() { return "max_uar_stack_size_log=16"; }
