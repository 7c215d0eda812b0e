"""Reads the declarations of a C header, through clang's syntax tree."""

import json
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Node = dict[str, Any]


@dataclass(frozen=True)
class Variable:
    """A parameter or a field. An anonymous member has no name."""

    name: str
    type: str  # As clang spells it, with typedefs kept: "const CUuuid *", "char[16]".
    record: "Record | None" = None  # The structure or union that is defined in place as its type.


@dataclass(frozen=True)
class Function:
    name: str
    result: str
    parameters: tuple[Variable, ...]


@dataclass(frozen=True)
class Record:
    is_union: bool
    fields: tuple[Variable, ...]


@dataclass
class Header:
    """Records and enumerations go by their tag ("struct CUuuid_st") and by the typedef that defines them."""

    functions: dict[str, Function] = field(default_factory=dict)
    records: dict[str, Record] = field(default_factory=dict)
    enums: dict[str, dict[str, int]] = field(default_factory=dict)
    typedefs: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Reader:
    clang: str
    include_dirs: tuple[Path, ...]
    language: str = "c"  # Or "c++", for a header that declares some of its C functions only to C++.

    def read(self, name: str, defines: Iterable[str] = ()) -> Header:
        """Everything that `#include <name>` declares."""
        # Preprocessing first drops the comments, which would be most of the tree.
        text = self._preprocess(name, defines, "-P")
        tree = json.loads(self._run(text, "-fsyntax-only", "-Wno-everything", "-Xclang", "-ast-dump=json"))
        return _header(_top_level(tree))

    def macros(self, name: str, defines: Iterable[str] = ()) -> dict[str, str]:
        """The macros without parameters, unexpanded."""
        lines = (line.split(None, 2) for line in self._preprocess(name, defines, "-dM").splitlines())
        return {words[1]: "".join(words[2:]).strip() for words in lines if "(" not in words[1]}

    def _preprocess(self, name: str, defines: Iterable[str], mode: str) -> str:
        options = [f"-I{folder}" for folder in self.include_dirs] + [f"-D{define}" for define in defines]
        return self._run(f"#include <{name}>\n", "-E", mode, *options)

    def _run(self, source: str, *options: str) -> str:
        command = [self.clang, "-x", self.language, *options, "-"]
        return subprocess.run(command, input=source, stdout=subprocess.PIPE, text=True, check=True).stdout


def _children(node: Node, kind: str) -> list[Node]:
    return [child for child in node.get("inner", ()) if child.get("kind") == kind]


def _top_level(node: Node) -> list[Node]:
    """The declarations of a file, with those inside `extern "C"`."""
    children = node.get("inner", ())
    return [
        each for child in children for each in (_top_level(child) if child["kind"] == "LinkageSpecDecl" else [child])
    ]


def _function(node: Node) -> Function:
    parameters = tuple(
        Variable(parameter.get("name", f"parameter{index}"), parameter["type"]["qualType"])
        for index, parameter in enumerate(_children(node, "ParmVarDecl"))
    )
    return Function(node["name"], node["type"]["qualType"].partition("(")[0].strip(), parameters)


def _record(node: Node) -> Record:
    fields = []
    defined_in_place = None
    for child in node.get("inner", ()):
        if child["kind"].endswith("RecordDecl") and child.get("completeDefinition"):
            defined_in_place = _record(child)
        elif child["kind"] == "FieldDecl":
            fields.append(Variable(child.get("name", ""), child["type"]["qualType"], defined_in_place))
            defined_in_place = None
    return Record(node["tagUsed"] == "union", tuple(fields))


def _constant(node: Node) -> int | None:
    if node["kind"] == "ConstantExpr":
        return int(node["value"])
    return next((value for value in map(_constant, node.get("inner", ())) if value is not None), None)


def _enumerators(node: Node) -> dict[str, int]:
    values = {}
    value = -1
    for enumerator in _children(node, "EnumConstantDecl"):
        given = _constant(enumerator)
        value = value + 1 if given is None else given
        values[enumerator["name"]] = value
    return values


def _header(declarations: list[Node]) -> Header:
    header = Header()
    records: dict[str, Record] = {}
    enums: dict[str, dict[str, int]] = {}
    for node in declarations:
        if node.get("isImplicit"):
            continue
        if node["kind"] == "FunctionDecl" and not _children(node, "CompoundStmt"):
            header.functions[node["name"]] = _function(node)
        elif node["kind"].endswith("RecordDecl") and node.get("completeDefinition"):
            records[node["id"]] = _record(node)
            if "name" in node:
                header.records[f"{node['tagUsed']} {node['name']}"] = records[node["id"]]
        elif node["kind"] == "EnumDecl":
            enums[node["id"]] = _enumerators(node)
            if "name" in node:
                header.enums[f"enum {node['name']}"] = enums[node["id"]]
        elif node["kind"] == "TypedefDecl":
            header.typedefs[node["name"]] = node["type"]["qualType"]
            defined = node["inner"][0].get("decl", {}).get("id")
            if defined in records:
                header.records[node["name"]] = records[defined]
            if defined in enums:
                header.enums[node["name"]] = enums[defined]
    return header
