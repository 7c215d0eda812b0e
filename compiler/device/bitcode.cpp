#include "compiler/device/bitcode.h"

// Not #embed, which ccache does not follow.
asm(".pushsection .rodata\n"
    ".balign 8\n"
    "zluda_bitcode_begin:\n"
    ".incbin \"" ZLUDA_BITCODE
    "\"\n"
    "zluda_bitcode_end:\n"
    ".popsection");

extern "C" [[gnu::visibility("hidden")]] const char zluda_bitcode_begin[];
extern "C" [[gnu::visibility("hidden")]] const char zluda_bitcode_end[];

namespace zluda::device {

std::string_view bitcode() { return {zluda_bitcode_begin, zluda_bitcode_end}; }

}  // namespace zluda::device
