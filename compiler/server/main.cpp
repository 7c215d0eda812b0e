// zluda-compiler
#include "compiler/compile.h"
#include "compiler/server/serve.h"

int main() { return zluda::compiler::serve(zluda::compiler::compile); }
