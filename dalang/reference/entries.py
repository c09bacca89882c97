"""What help text and reference pages both say of a builtin, apart from how each lays it out."""

import typing
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from dalang.builtins.index import entry_of
from dalang.interp.binding.registry import Builtin
from dalang.interp.binding.signatures import Parameter, Signature
from dalang.reference.docstrings import Doc

_INDENT = "    "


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
    meanings, takes = dict(doc.arguments), entry_of(builtin).takes
    return [
        Input(
            f"{p.name}…" if p.repeated else p.name,
            takes[p.name],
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


def signature_pieces(
    signature: Signature, width: int, lead: str = ""
) -> Iterator[tuple[str, Parameter | None]]:
    """A signature's text, broken after commas to fit, with the parameter that each piece shows."""
    opening = f"{lead}{signature.name}("
    yield opening, None
    column = len(opening)
    for number, parameter in enumerate(signature.parameters):
        text = str(parameter)
        if number:
            fits = column + len(f", {text},") <= width
            yield ", " if fits else f",\n{_INDENT}", None
            column = column + len(", ") if fits else len(_INDENT)
        yield text, parameter
        column += len(text)
    yield ")", None


def wrapped_signature(builtin: Builtin, width: int, lead: str = "") -> str:
    return "".join(text for text, _ in signature_pieces(builtin.signature, width, lead))


def by_chapter(builtins: Iterable[Builtin]) -> dict[str, list[Builtin]]:
    """Chapters and their builtins, both in the order of declaration."""
    chapters: dict[str, list[Builtin]] = {}
    for builtin in builtins:
        chapters.setdefault(entry_of(builtin).chapter, []).append(builtin)
    return chapters
