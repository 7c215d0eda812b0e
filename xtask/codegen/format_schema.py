"""Turns the declarations of a header into the constants of format/schema.h.

The C++ compiler works out every size and offset, from the same header.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import format_rules as rules
from c_header import Function, Header, Record, Variable

_QUALIFIER = re.compile(r"\b(const|volatile|restrict|__restrict)\b")
_ARRAY = re.compile(r"(?P<element>.*?) ?\[(?P<length>\d+)\](?P<rest>(\[\d+\])*)")
_INTEGER = re.compile(r"((un)?signed|char|short|int|long|bool|_Bool| )+")


@dataclass(frozen=True)
class Member:
    """A field or a parameter, with the C++ expressions for where it is."""

    variable: Variable
    cxx_type: str = ""  # Of a record that is defined in place.
    offset: str = "0"


def _bare(spelling: str) -> str:
    return " ".join(_QUALIFIER.sub(" ", spelling).replace("*", " * ").split())


def _index_of(pattern: str, siblings: Sequence[Member]) -> int | None:
    return next((index for index, each in enumerate(siblings) if re.fullmatch(pattern, each.variable.name)), None)


def _members(record: Record, cxx_type: str) -> list[Member]:
    members = []
    for field in record.fields:
        if not field.name and field.record:
            # The members of an anonymous union are reached through the record around it.
            inner = next(each.name for each in field.record.fields if each.name)
            members.append(Member(field, cxx_type, f"offset_of({cxx_type}, {inner})"))
        elif not re.fullmatch(rules.PADDING, field.name):
            members.append(
                Member(
                    field, f"decltype(std::declval<{cxx_type}>().{field.name})", f"offset_of({cxx_type}, {field.name})"
                )
            )
    return members


def _union_rule(record: Record) -> rules.Union | None:
    names = {field.name for field in record.fields}
    return next((rule for key, rule in rules.UNIONS.items() if names >= set(key.split())), None)


class Schema:
    def __init__(self, header: Header, is_library: bool) -> None:
        self._header = header
        self._is_library = is_library
        self._names: dict[str, str] = {}
        self._open_records: set[str] = set()
        self.definitions: list[str] = []

    def function(self, function: Function) -> str:
        """The initialiser of a format::Function."""
        parameters = self._fields([Member(each) for each in function.parameters], function.name, are_parameters=True)
        returns_status = bool(re.search("(?i)status|result", function.result))
        return f'{{"{function.name}", &{self._type(function.result)}, {int(returns_status)}, {parameters}}}'

    def _constant(self, declarator: str, initialiser: str) -> str:
        """Defines each distinct constant once, and returns its name."""
        key = declarator + initialiser
        if key not in self._names:
            self._names[key] = f"k{len(self._names)}"
            self.definitions.append(f"constexpr {declarator.format(self._names[key])} = {{{initialiser}}};")
        return self._names[key]

    def _list(self, element: str, items: Sequence[str]) -> str:
        return self._constant(element + " {}[]", ", ".join(items)) if items else "{}"

    def _define(self, kind: str, size: str = "sizeof(void*)", rest: str = "") -> str:
        return self._constant("Type {}", f".kind = Kind::{kind}, .size = {size}, {rest}")

    def _aliases(self, spelling: str) -> list[str]:
        """The type's name, then each that it is a typedef of."""
        names = [_bare(spelling)]
        while names[-1] in self._header.typedefs and _bare(self._header.typedefs[names[-1]]) not in names:
            names.append(_bare(self._header.typedefs[names[-1]]))
        return names

    def _record_named(self, spelling: str) -> Record | None:
        return next((self._header.records[n] for n in self._aliases(spelling) if n in self._header.records), None)

    def _enumerators(self, spelling: str) -> dict[str, int]:
        names = [form for name in self._aliases(spelling) for form in (name, f"enum {name}")]
        return next((self._header.enums[name] for name in names if name in self._header.enums), {})

    def _type(self, spelling: str, tag: str = "") -> str:
        """`tag` is the type of the sibling that selects a union's member."""
        names = self._aliases(spelling)
        size = f"sizeof({names[0]})"
        for pattern, kind in rules.SPECIAL_TYPES.items():
            if any(re.fullmatch(pattern, name) for name in names):
                return self._define(kind, size)
        if enumerators := self._enumerators(spelling):
            rows = self._list("Enumerator", [f'{{{value}, "{name}"}}' for name, value in enumerators.items()])
            return self._define("enumeration", size, f".enumerators = {rows}")
        if record := self._record_named(spelling):
            return self._record(record, names[0], tag)

        plain = names[-1]
        if array := _ARRAY.fullmatch(plain):
            if array["element"] == "char" and not array["rest"]:
                return self._define("characters", size)
            return self._define("array", size, f".element = &{self._type(array['element'] + array['rest'])}")
        if plain.endswith("*") and "(" not in plain:
            # A typedef of a pointer is a handle.
            return self._pointer(plain[:-1].strip(), tag) if len(names) == 1 else self._define("address")
        if plain == "void":
            return self._define("nothing", "0")
        if plain in ("float", "double"):
            return self._define("floating", size)
        if _INTEGER.fullmatch(plain):
            return self._define("unsigned_integer" if "unsigned" in plain else "signed_integer", f"sizeof({plain})")
        return self._define("address")  # A pointer to a function.

    def _pointer(self, target: str, tag: str) -> str:
        names = self._aliases(target)
        if names == ["char"]:
            return self._define("string")
        is_incomplete = not (
            self._record_named(target)
            or self._enumerators(target)
            or "*" in names[-1]
            or names[-1] in ("float", "double")
            or _INTEGER.fullmatch(names[-1])
        )
        is_private = any(re.fullmatch(rules.OPAQUE_STRUCTS, name) or name in self._open_records for name in names)
        may_be_on_device = self._is_library and any(re.fullmatch(rules.LIBRARY_DATA, name) for name in names)
        if is_incomplete or is_private or may_be_on_device:
            return self._define("address")
        return self._define("pointer", rest=f".element = &{self._type(target, tag)}")

    def _member_type(self, member: Member, tag: str) -> str:
        variable = member.variable
        if variable.record and not variable.type.endswith(("*", "]")):
            return self._record(variable.record, member.cxx_type, tag)
        return self._type(variable.type, tag)

    def _cases(self, rule: rules.Union, tag: str, types: dict[str, str]) -> str:
        """`types` has those of the rule's members that this release of the header knows."""
        cases = []
        for enumerator, value in self._enumerators(tag).items():
            member = next((m for end, m in rule.members.items() if re.fullmatch(f".*_({end})", enumerator)), "")
            if member in types:
                cases.append(f'{{{value}, "{member}", &{types[member]}}}')
        return f".cases = {self._list('Case', cases)}"

    def _record(self, record: Record, cxx_type: str, tag: str) -> str:
        size = f"sizeof({cxx_type})"
        members = _members(record, cxx_type)
        rule = _union_rule(record) if record.is_union else None
        own_tag = _index_of(rule.tag, members) if rule and not tag else None
        if rule and own_tag is not None:
            # The union holds its own tag: show it as a struct of the tag and the union.
            whole = Member(Variable("parameters", cxx_type, record), cxx_type)
            return self._define("structure", size, f".fields = {self._fields([members[own_tag], whole], cxx_type)}")
        if rule and tag:
            types = {each.variable.name: self._member_type(each, "") for each in members}
            return self._define(rule.kind, size, self._cases(rule, tag, types))
        if record.is_union and len(members) != 1:
            return self._define("bytes", size)

        self._open_records.add(cxx_type)
        fields = self._fields(members, cxx_type)
        self._open_records.discard(cxx_type)
        kind = "wrapper" if re.fullmatch(rules.WRAPPERS, cxx_type) else "structure"
        return self._define(kind, size, f".fields = {fields}")

    def _is_not_followed(self, owner: str, variable: Variable) -> bool:
        if any(re.fullmatch(o, owner) and re.fullmatch(name, variable.name) for o, name in rules.NOT_FOLLOWED):
            return True
        target = _bare(variable.type)[:-1].strip()
        holds_data = target.endswith("*") or bool(re.fullmatch(r"(unsigned )?(int|long long)|u?int\d+_t", target))
        return (
            holds_data
            and bool(re.fullmatch(rules.COMPUTES_ON_INTEGERS, owner))
            and not re.fullmatch(rules.HOST_INTEGERS, variable.name)
        )

    def _field(self, member: Member, siblings: Sequence[Member], owner: str, is_parameter: bool) -> str:
        variable = member.variable
        is_pointer = _bare(variable.type).endswith("*")
        settings = [f".offset = {member.offset}"]

        lengths = next((n for p, n in rules.LENGTHS.items() if is_pointer and re.fullmatch(p, variable.name)), [])
        for length in lengths:
            if (count := _index_of(length, siblings)) is not None:
                settings.append(f".count = {count}")
                if length in rules.CAPACITIES and (limit := _index_of(rules.CAPACITIES[length], siblings)) is not None:
                    settings.append(f".limit = {limit}")
                break

        record = variable.record or self._record_named(variable.type.rstrip("* "))
        rule = _union_rule(record) if record and record.is_union else rules.VARIANTS.get(variable.name)
        tag = _index_of(rule.tag, siblings) if rule else None
        tag_type = "" if tag is None else siblings[tag].variable.type
        if tag is not None:
            settings.append(f".tag = {tag}")

        is_const = bool(re.search(r"\bconst\b[^*]*\*[^*]*$", variable.type))
        if is_parameter and is_pointer and not is_const and not re.fullmatch(rules.INPUTS, variable.name):
            settings.append(".output = true")

        if is_pointer and self._is_not_followed(owner, variable):
            type_name = self._define("pointer")
        elif rule and rule.kind == "variant":
            known = [each for each in rule.members.values() if not each.endswith("_t") or each in self._header.typedefs]
            type_name = self._define("variant", rest=self._cases(rule, tag_type, {c: self._type(c) for c in known}))
        elif variable.name == "luid":
            type_name = self._define("pointer", rest=f".element = &{self._define('luid', '8')}")
        else:
            type_name = self._member_type(member, tag_type)
        return f'{{.name = "{variable.name or "union"}", .type = &{type_name}, {", ".join(settings)}}}'

    def _fields(self, members: Sequence[Member], owner: str, are_parameters: bool = False) -> str:
        return self._list("Field", [self._field(each, members, owner, are_parameters) for each in members])
