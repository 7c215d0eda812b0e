"""Turns instructions.table into the Opcode and Modifier enums and the forms of forms.h.

Usage: generate.py OUTPUT_FOLDER
"""

import itertools
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

HERE = Path(__file__).parent
TYPES = set(re.findall(r"X\((\w+), \d+\)", (HERE / "vocabulary.h").read_text()))
CPP_KEYWORDS = {"and", "or", "xor", "not", "const", "volatile"}
SPECIAL_ROLES = {"imm": "immediate", "label": "label", "targets": "targets", "callee": "callee"}
BANNER = "// Generated from ptx/instructions.table by ptx/generate.py.\n"

OPERAND = re.compile(
    r"""(?P<special>&)? (?P<negated>-)? (?P<name>\w+) (?P<pair>\|\w|\{\|\w\})? (?:\.(?P<selection>sel|halves|bytes))?
        (?::(?P<type>\w+))? (?P<wider>\+)?
        (?P<vector>\* (?P<times>\d+)? (?P<length>[a-z]\w*)? (?:/(?P<divisor>\d+))? (?:-(?P<less>\d+))?)?""",
    re.VERBOSE,
)

# The words of a set, each with its number.
Words = tuple[tuple[str, int], ...]


@dataclass(frozen=True)
class Slot:
    name: str
    optional: bool
    words: Words

    @property
    def is_type(self) -> bool:
        return self.words[0][0] in TYPES


@dataclass(frozen=True)
class Row:
    chapter: str
    opcode: str
    slots: tuple[Slot, ...]
    operands: tuple[str, ...]


def expand(word: str, sets: dict[str, Words]) -> Words:
    if word in sets:
        return sets[word]
    if steps := re.fullmatch(r"(\w+)\[(\d+)\.\.(\d+)\](\w+)", word):
        first, last = int(steps[2]), int(steps[3])
        return tuple((f"{steps[1]}{n}{steps[4]}", n) for n in range(first, last + 1, first))
    word, _, number = word.partition("=")
    if not re.fullmatch(r"\w+(::\w+)*", word):
        raise ValueError(f"bad word '{word}'")
    digits = re.search(r"\d+", number or word)
    return ((word, int(digits[0]) if digits else 0),)


def expand_all(words: list[str], sets: dict[str, Words]) -> Words:
    return tuple(itertools.chain.from_iterable(expand(word, sets) for word in words))


def read_rows(text: str) -> Iterator[Row]:
    sets: dict[str, Words] = {}
    chapter = ""
    for line in text.splitlines():
        if line.startswith("== "):
            chapter = line[3:]
        elif line.startswith("."):
            name, _, members = line[1:].partition(" = .")
            sets[name] = expand_all(members.split(" ."), sets)
        elif line and not line.startswith("#"):
            mnemonic, _, operands = line.partition(" ")
            slots = tuple(
                Slot(name, bool(brace), expand_all(name.split("|"), sets))
                for brace, name in re.findall(r"(\{?)\.([\w:|]+)", mnemonic)
            )
            # Commas within [] do not separate operands.
            split = tuple(re.split(r", (?![^\[]*\])", operands)) if operands else ()
            yield Row(chapter, re.split(r"[.{]", mnemonic)[0], slots, split)


def fixed_forms(row: Row, position: int = 0) -> Iterator[Row]:
    """The row once for each choice of its optional and alternative operands."""
    if position == len(row.operands):
        yield row
        return
    before, operand, after = row.operands[:position], row.operands[position], row.operands[position + 1 :]
    if not operand.startswith("{"):
        for alternative in operand.split(" or "):
            yield from fixed_forms(replace(row, operands=(*before, alternative, *after)), position + 1)
        return
    operand, _, modifier = operand[1:-1].partition(" with .")
    without = tuple(slot for slot in row.slots if slot.name != modifier)
    required = tuple(replace(slot, optional=False) if slot.name == modifier else slot for slot in row.slots)
    yield from fixed_forms(replace(row, slots=without, operands=(*before, *after)), position)
    yield from fixed_forms(replace(row, slots=required, operands=(*before, operand, *after)), position + 1)


def enumerator(word: str) -> str:
    name = word.replace("::", "_")
    return "_" * name[0].isdigit() + name + "_" * (name in CPP_KEYWORDS)


def typing_fields(type_name: str | None, slots: tuple[Slot, ...]) -> list[str]:
    if type_name in TYPES:
        return [f".type = Type::{type_name}"]
    if type_name == "addr":
        return [".typing = Rule::Typing::address"]
    if type_name in (None, "wide"):
        first = [slot.is_type for slot in slots].index(True)
        return [f".typing = Rule::Typing::{'twice_slot' if type_name else 'from_slot'}", f".type_slot = {first}"]
    return [".typing = Rule::Typing::from_slot", f".type_slot = {[slot.name for slot in slots].index(type_name)}"]


def shape_fields(parts: re.Match[str], slots: tuple[Slot, ...]) -> list[str]:
    if not parts["vector"]:
        return []
    if parts["length"] == "any":
        return [".shape = Rule::Shape::any_vector"]
    fields = [".shape = Rule::Shape::vector"]
    if parts["length"]:
        fields.append(f".length_slot = {[slot.name for slot in slots].index(parts['length'])}")
    return fields + [f".{field} = {parts[field]}" for field in ("times", "divisor", "less") if parts[field]]


def operand_rule(operand: str, slots: tuple[Slot, ...]) -> str:
    if re.fullmatch(r"\[\w+\]", operand):
        return "{.role = Rule::Role::address}"
    image = re.fullmatch(r"\[\w+, (.*)\]", operand)
    parts = OPERAND.fullmatch(image[1] if image else operand)
    if not parts:
        raise ValueError(f"bad operand '{operand}'")
    if parts["type"] in SPECIAL_ROLES:
        return f"{{.role = Rule::Role::{SPECIAL_ROLES[parts['type']]}}}"
    role = "image" if image else "destination" if parts["name"] in ("d", "p") else "source"
    fields = [f".role = Rule::Role::{role}", *typing_fields(parts["type"], slots), *shape_fields(parts, slots)]
    if parts["pair"]:
        fields.append(f".pairing = Rule::Pairing::{'optional' if '{' in parts['pair'] else 'always'}")
    if parts["selection"]:
        fields.append(f".selection = Rule::Selection::{parts['selection']}")
    fields += [f".may_be_{flag} = true" for flag in ("wider", "special", "negated") if parts[flag]]
    return "{" + ", ".join(fields) + "}"


class Arrays:
    """Constant arrays, each written once however often it is used."""

    def __init__(self) -> None:
        self.names: dict[tuple[str, str], str] = {}

    def name(self, element_type: str, elements: list[str]) -> str:
        if not elements:
            return "{}"
        return self.names.setdefault((element_type, ", ".join(elements)), f"kArray{len(self.names)}")

    def definitions(self) -> str:
        return "".join(f"constexpr {kind} {name}[] = {{{body}}};\n" for (kind, body), name in self.names.items())


def slot_entry(slot: Slot, arrays: Arrays) -> str:
    enum = "Type" if slot.is_type else "Modifier"
    choices = [f"{{uint16_t({enum}::{enumerator(word)}), {number}}}" for word, number in slot.words]
    return f"{{{str(slot.is_type).lower()}, {str(slot.optional).lower()}, {arrays.name('Slot::Choice', choices)}}}"


def syntax(row: Row) -> str:
    text = row.opcode
    for slot in row.slots:
        words = [word for word, _ in slot.words]
        choices = "|".join(words if len(words) <= 8 else [*words[:2], "...", words[-1]])
        text += f"{{.{choices}}}" if slot.optional else f".{choices}"
    return text


def words_header(opcodes: list[str], modifiers: list[str]) -> str:
    text = BANNER + "#pragma once\n\n#include <cstdint>\n#include <string_view>\n\nnamespace zluda::ptx {\n"
    for enum, base, words in (("Opcode", "uint8_t", opcodes), ("Modifier", "uint16_t", modifiers)):
        text += f"\nenum class {enum} : {base} {{\n" + "".join(f"    {enumerator(word)},\n" for word in words) + "};\n"
        text += f"inline constexpr unsigned k{enum}Count = {len(words)};\n"
        text += f"/// Sorted.\nextern const std::string_view k{enum}Spellings[k{enum}Count];\n"
    return text + "\n}  // namespace zluda::ptx\n"


def forms_source(rows: list[Row], opcodes: list[str], modifiers: list[str]) -> str:
    arrays = Arrays()
    forms = ""
    for number, row in sorted(enumerate(rows), key=lambda entry: entry[1].opcode):
        for form in fixed_forms(row):
            slots = arrays.name("Slot", [slot_entry(slot, arrays) for slot in form.slots])
            operands = arrays.name("Rule", [operand_rule(operand, form.slots) for operand in form.operands])
            forms += f"    {{Opcode::{enumerator(form.opcode)}, {number}, {slots}, {operands}}},\n"
    described = "".join(f'    {{"{row.chapter}", "{syntax(row)}"}},\n' for row in rows)
    opcode_list, modifier_list = (", ".join(f'"{word}"' for word in words) for words in (opcodes, modifiers))
    return f"""{BANNER}#include "ptx/forms.h"

namespace zluda::ptx {{
namespace {{

using Rule = OperandRule;
static_assert({max(len(row.slots) for row in rows)} <= Form::kMaxSlots);

{arrays.definitions()}
constexpr Form kForms[] = {{
{forms}}};

constexpr TableRow kRows[] = {{
{described}}};

}}  // namespace

constinit const std::string_view kOpcodeSpellings[] = {{{opcode_list}}};
constinit const std::string_view kModifierSpellings[] = {{{modifier_list}}};

std::span<const Form> all_forms() {{ return kForms; }}
std::span<const TableRow> table_rows() {{ return kRows; }}

}}  // namespace zluda::ptx
"""


def main() -> None:
    rows = list(read_rows((HERE / "instructions.table").read_text()))
    opcodes = sorted({row.opcode for row in rows})
    modifiers = sorted({word for row in rows for slot in row.slots for word, _ in slot.words} - TYPES)
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for path, text in (
        (folder / "instruction_words.h", words_header(opcodes, modifiers)),
        (folder / "forms.cpp", forms_source(rows, opcodes, modifiers)),
    ):
        # Most edits of the table add no word, and then nothing that includes the header needs building again.
        if not path.exists() or path.read_text() != text:
            path.write_text(text)


if __name__ == "__main__":
    main()
