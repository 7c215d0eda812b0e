// An instruction as the assembler writes it. That syntax is documented and changes little between GPU generations,
// which cannot be said of the encodings or of LLVM's operand lists.
#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "softgpu/executor/decode/disassembler.h"
#include "softgpu/executor/wave.h"

namespace zluda::softgpu {

/// One of the floating-point constants that need no literal.
struct InlineFloat {
    std::string_view text;
    u16 as_f16;
    u32 as_f32;
    u64 as_f64;
};

struct Operand {
    /// A temporary is a vector register that the translator has put in the place of the real operand. If
    /// its count is 2, the second is for lanes 32 to 63.
    enum class Kind : u8 { off, vector, temporary, scalar, null, integer, literal, inline_float };
    enum class Part : u8 { whole, low, high };

    Kind kind = Kind::off;
    Part part = Part::whole;
    bool negate = false;
    bool absolute = false;
    bool sign_extend = false;
    u16 index = 0;
    u16 count = 1;  ///< Of registers.
    i64 value = 0;
    const InlineFloat* inline_float = nullptr;
};

/// "glc", "offset:16", "op_sel:[0,1]" or "vmcnt(0)".
struct Modifier {
    std::string_view name;
    std::string_view text;  ///< What follows the colon.
    std::vector<i64> values;
};

/// What the cache bits of a memory instruction tell us.
struct Caching {
    bool fresh = false;  ///< A load passes the caches; an atomic returns the old value.
    /// Compilers merge neighbouring accesses into wide ones that need not be aligned, but never ones like this.
    bool is_volatile = false;
    bool any_atomic_reaches_host = false;
};

/// Points into the Disassembly that it was parsed from.
struct Instruction {
    std::string_view mnemonic;  ///< Without the suffix that names the encoding.
    std::vector<Operand> operands;
    std::vector<Modifier> modifiers;
    u16 immediate = 0;  ///< The 16-bit field that is printed symbolically: hwreg(...), sendmsg(...), swizzle(...).
    bool dpp = false;
    bool clears_upper_half = false;  ///< Of the destination, if the result has 16 bits.
    Caching caching;
    std::shared_ptr<const std::string> new_name;  ///< Holds the mnemonic after rename().

    void rename(std::string name);
    std::string_view text_of(std::string_view modifier) const;

    const Operand& operand(size_t number) const;
    const Modifier* find(std::string_view modifier) const;
    bool has(std::string_view modifier) const { return find(modifier) != nullptr; }
    i64 value(std::string_view modifier, i64 absent = 0, size_t element = 0) const;
};

/// One instruction, or the two of a dual-issue pair. Throws WaveFault for an operand that we do not model.
std::vector<Instruction> parse(const Disassembly& disassembly, Family family);

/// Refuses the instruction that is being translated.
[[noreturn]] void unsupported(std::string cause);

}  // namespace zluda::softgpu
