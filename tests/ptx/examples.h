// Examples of each row of the instruction table, made from the table itself.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace zluda::ptx {

struct Example {
    uint16_t row = 0;
    std::string instruction;
    std::vector<std::string> registers;  ///< Those that it names.
};

enum class Breadth : uint8_t {
    every_word,         ///< Enough for each word of each form to appear, and each optional one to be absent.
    every_combination,  ///< Of a form's words, or a seeded sample of a few hundred.
};

std::vector<Example> make_examples(Breadth breadth);

/// A module with a kernel for each example, which loads its registers before it and stores them afterwards.
struct ExampleModule {
    std::string text;
    std::vector<uint32_t> lines;  ///< Of each example.
};
ExampleModule make_module(std::span<const Example> examples, std::string_view target);

}  // namespace zluda::ptx
