// Takes libFuzzer's place in an ordinary build: gives a harness each file in the folders that are named.
#include <filesystem>

#include "support/files.h"
#include "tests/fuzz/readers/harness.h"

int main(int argc, char** argv) {
    for (int index = 1; index < argc; ++index) {
        zluda::require(!std::filesystem::is_empty(argv[index]), "the folder holds inputs", argv[index]);
        for (const auto& file : std::filesystem::directory_iterator(argv[index])) {
            std::fprintf(stderr, "%s\n", file.path().c_str());
            const std::string input = zluda::read_file(file.path());
            LLVMFuzzerTestOneInput(reinterpret_cast<const uint8_t*>(input.data()), input.size());
        }
    }
}
