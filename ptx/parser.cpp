#include "ptx/parser.h"

#include "ptx/parser_state.h"

namespace zluda::ptx {

ParseResult parse(const Source& source) {
    auto module = std::make_unique<Module>();
    Parser parser(source, *module);
    parser.parse_module(Parser::Bodies::parse);
    return {std::move(module), parser.take_diagnostics()};
}

}  // namespace zluda::ptx
