// The syntax tree of a PTX module. In a module without diagnostics every name is resolved, and every instruction
// matches a row of the instruction table.
#pragma once

#include <cstdint>
#include <deque>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "ptx/source.h"
#include "ptx/vocabulary.h"

namespace zluda::ptx {

struct Function;
struct Label;
struct Variable;

enum class Linkage : uint8_t { internal, visible, external, weak, common };

struct Operand {
    enum class Kind : uint8_t {
        reg,       ///< `variable`, with `index` for one of %r<N>
        special,   ///< `special`, with `index` for %envreg3 or %pm1, and `selector` for %tid.x
        integer,   ///< `value`; constant expressions and WARP_SZ are already evaluated
        float32,   ///< `value` holds the bits of 0f3F800000
        float64,   ///< `value` holds the bits of 0d... or of a decimal literal
        variable,  ///< the address of `variable` within its state space, plus `value` bytes
        function,  ///< `function`
        label,     ///< `label`
        sink,      ///< _
        address,   ///< [elements[0] + value]; the base is a reg, a variable or an integer
        vector,    ///< {elements...}
        pair,      ///< elements[0]|elements[1]
        list,      ///< (elements...) in a call
        image,     ///< [elements...]: a texture or surface, perhaps a sampler, and coordinates
    };

    Kind kind = Kind::sink;
    bool negated = false;  ///< !p, or -a in vmad
    SpecialRegister special{};
    uint32_t index = 0;
    Location location = 0;
    uint64_t value = 0;
    std::string_view selector;  ///< Without its dot: "x", "b0", "h10", "b3210"
    union {
        const Variable* variable = nullptr;
        const Function* function;
        const Label* label;
    };
    std::span<const Operand> elements;
};

/// `@p opcode.modifiers.types operands;` The opcode is the first word alone: `cp.async.wait_all` is Opcode::cp with two
/// modifiers.
struct Instruction {
    Opcode opcode{};
    Location location = 0;
    const Operand* guard = nullptr;
    std::span<const Modifier> modifiers;  ///< In source order. State spaces and .v2 are modifiers too.
    std::span<const Type> types;          ///< In source order.
    std::span<const Operand> operands;

    bool has(Modifier modifier) const;
    /// The first modifier of the instruction that is among `choices`.
    std::optional<Modifier> which(std::initializer_list<Modifier> choices) const;
    /// The n-th state space named, or generic. `.shared::cta` and `.shared::cluster` are both StateSpace::shared.
    StateSpace space(unsigned n = 0) const;
    /// 1, 2, 4 or 8.
    unsigned vector_width() const;
    /// The opcode with its modifiers and types, as written.
    std::string mnemonic() const;
};

struct Variable {
    std::string_view name;
    Location location = 0;
    StateSpace space{};
    Linkage linkage = Linkage::internal;
    Type type{};
    uint8_t vector_width = 1;
    uint32_t count = 0;                ///< N in %r<N>, else 0.
    uint32_t declared_alignment = 0;   ///< 0 without .align.
    std::vector<uint64_t> dimensions;  ///< 0 for [] where no initialiser gives the length.
    const Function* owner = nullptr;   ///< Null at module scope.

    uint64_t size() const;
    uint32_t alignment() const;
    /// The name at module scope; for a variable of a function, a name that is unique in the module.
    std::string unique_name() const;
};

struct Signature {
    std::vector<const Variable*> results;
    std::vector<const Variable*> parameters;
    bool noreturn = false;
};

struct Label {
    enum class Kind : uint8_t { code, branch_targets, call_targets, call_prototype };

    std::string_view name;
    Location location = 0;
    Kind kind = Kind::code;
    std::vector<const Label*> branch_targets;
    std::vector<const Function*> call_targets;
    Signature prototype;
};

struct Pragma {
    std::vector<std::string_view> strings;  ///< Without quotes.
};

/// .loc
struct SourceLine {
    uint32_t file = 0;
    uint32_t line = 0;
    uint32_t column = 0;
};

struct BlockBegin {};
struct BlockEnd {};

/// A body is flat: names are resolved, so braces matter to the printer alone.
using Statement = std::variant<Instruction, const Variable*, const Label*, Pragma, SourceLine, BlockBegin, BlockEnd>;

/// .maxntid and its kin. Missing dimensions are 1; an absent directive is empty.
struct Tuning {
    struct Extent {
        uint32_t x = 1, y = 1, z = 1;
    };
    std::optional<Extent> maxntid, reqntid, reqnctapercluster;
    std::optional<uint32_t> maxnreg, minnctapersm, maxclusterrank;
    bool explicitcluster = false;
};

struct Function {
    std::string_view name;
    Location location = 0;
    bool is_kernel = false;
    bool has_body = false;
    Linkage linkage = Linkage::internal;
    Signature signature;
    Tuning tuning;
    std::vector<Statement> body;
    /// The declaration in this module that has the body, through any .alias; itself if this one has; else null.
    const Function* definition = nullptr;
};

/// .file
struct SourceFile {
    uint32_t number = 0;
    std::string_view path;
};

/// Owns its nodes. Names point into the Source, which must outlive it.
struct Module {
    uint32_t version_major = 0;
    uint32_t version_minor = 0;
    uint32_t target = 0;  ///< 86 for sm_86.
    uint32_t address_size = 32;
    std::deque<Function> functions;
    std::deque<Variable> variables;  ///< Of every scope.
    std::deque<Label> labels;
    std::vector<SourceFile> files;
};

}  // namespace zluda::ptx
