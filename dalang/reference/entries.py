"""What help text and reference pages both say of a builtin, apart from how each lays it out."""

import typing
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from dalang.interp.registry import Builtin
from dalang.reference.docstrings import Doc


@dataclass(frozen=True)
class Input:
    name: str
    accepts: str
    default: str | None
    """As it would be written, if it has one to show."""
    need: str
    """Whether a call must give it: "required", "optional" or "any number"."""
    meaning: str


def inputs(builtin: Builtin, doc: Doc) -> list[Input]:
    meanings = dict(doc.arguments)
    return [
        Input(
            f"{p.name}…" if p.repeated else p.name,
            builtin.accepts[p.name].description,
            p.default or None,
            "any number" if p.repeated else "required" if p.default is None else "optional",
            meanings.get(p.name, ""),
        )
        for p in builtin.signature.parameters
    ]


def call_shapes(builtin: Builtin) -> list[str]:
    """The shortest call, and the same as a method and in a pipe where that reads well."""
    needed = [p for p in builtin.signature.parameters if p.default is None]
    arguments = [f"{p.name} = …" if p.named_only else str(p) for p in needed]
    shapes = [f"{builtin.name}({', '.join(arguments)})"]
    if needed and not (needed[0].repeated or needed[0].named_only):
        subject, rest = needed[0].name, ", ".join(arguments[1:])
        if typing.get_type_hints(builtin.body).get(subject) not in (int, float, bool, Path):
            shapes.append(f"{subject}.{builtin.name}({rest})")
            shapes.append(f"{subject} |> {builtin.name}" + (f"({rest})" if rest else ""))
    return shapes


def wrapped_signature(builtin: Builtin, width: int, lead: str = "") -> str:
    """The signature, broken after commas to fit the width."""
    lines = [f"{lead}{builtin.name}("]
    for number, parameter in enumerate(map(str, builtin.signature.parameters)):
        if number and len(lines[-1]) + len(parameter) + len(", )") > width:
            lines[-1:] = [lines[-1] + ",", f"    {parameter}"]
        else:
            lines[-1] += f", {parameter}" if number else parameter
    return "\n".join(lines) + ")"


def by_chapter(builtins: Iterable[Builtin]) -> dict[str, list[Builtin]]:
    """Chapters and their builtins, both in the order of declaration."""
    chapters: dict[str, list[Builtin]] = {}
    for builtin in builtins:
        chapters.setdefault(builtin.chapter, []).append(builtin)
    return chapters
