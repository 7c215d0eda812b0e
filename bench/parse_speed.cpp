// parse_speed FILE.ptx...: how many megabytes of PTX are parsed, indexed and printed in a second of CPU time.
#include <algorithm>
#include <cstdio>
#include <ctime>
#include <exception>

#include "ptx/index.h"
#include "ptx/parser.h"
#include "ptx/printer.h"
#include "support/files.h"

namespace {

/// The best of five runs, each with the freeing of its result.
double megabytes_per_second(size_t bytes, const auto& work) {
    std::clock_t best = 0;
    for (int run = 0; run < 5; ++run) {
        const std::clock_t start = std::clock();
        work();
        const std::clock_t taken = std::max<std::clock_t>(std::clock() - start, 1);
        best = run == 0 ? taken : std::min(best, taken);
    }
    return static_cast<double>(bytes) / 1e6 * CLOCKS_PER_SEC / static_cast<double>(best);
}

}  // namespace

int main(int argc, char** argv) try {
    using namespace zluda::ptx;
    std::printf("%8s %8s %8s %8s\n", "MB", "parse", "index", "print");
    for (int argument = 1; argument < argc; ++argument) {
        const Source source{argv[argument], zluda::read_file(argv[argument])};
        const ParseResult parsed = parse(source);
        if (!parsed.diagnostics.empty()) throw std::runtime_error(render(source, parsed.diagnostics));
        const size_t bytes = source.text.size();
        std::printf("%8.1f %8.0f %8.0f %8.0f  %s\n", static_cast<double>(bytes) / 1e6,
                    megabytes_per_second(bytes, [&] { parse(source); }),
                    megabytes_per_second(bytes, [&] { const Index index(source); }),
                    megabytes_per_second(bytes, [&] { print(*parsed.module); }), argv[argument]);
    }
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
