"""What may come next at the cursor: names, fields, methods, arguments, options, files, commands."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from dalang.builtins.index import ANY, entry_of
from dalang.frontends.assist.cursor import Cursor
from dalang.frontends.session import COMMANDS, preview
from dalang.interp.binding.registry import CONSTANTS, Builtin
from dalang.interp.interpreter import Interpreter
from dalang.interp.syntax import words
from dalang.interp.values import generic
from dalang.interp.values.printing import show
from dalang.interp.values.types import Value, type_name
from dalang.reference.docstrings import doc_of

_COMMAND = re.compile(r"\s*(:\w*)(?:[^\S\n]+(.*))?")
_WORD = re.compile(r"(?<!\w)\w*\Z")

Kind: TypeAlias = Literal[
    "word", "keyword", "constant", "variable", "builtin", "field", "argument", "file"
]


@dataclass(frozen=True)
class Candidate:
    text: str
    note: str = ""
    kind: Kind = "word"


def complete(before: str, interpreter: Interpreter) -> tuple[int, list[Candidate]]:
    """How many characters at the end of `before` to replace, and the choices to put there."""
    typed, candidates = _candidates(before, interpreter)
    found: dict[str, Candidate] = {}
    for candidate in candidates:
        if candidate.text.startswith(typed):
            found.setdefault(candidate.text, candidate)
    return len(typed), list(found.values())


def _candidates(before: str, interpreter: Interpreter) -> tuple[str, Iterable[Candidate]]:
    if command := _COMMAND.fullmatch(before):
        name, argument = command.groups()
        if argument is None:
            return name, (Candidate(name, does) for name, (_, does) in COMMANDS.items())
        if name == ":load":
            return _files(argument.removeprefix('"'), interpreter)
        if name == ":help":
            return argument, _builtins(interpreter.builtins.values(), argument)
    cursor = Cursor(before, interpreter)
    if cursor.in_string:
        return _in_string(cursor)
    word = match[0] if (match := _WORD.search(before)) else ""
    if cursor.in_comment or word[:1].isdigit():
        return word, []
    dot = len(cursor.tokens) - 1 - bool(word)
    if dot >= 0 and cursor.tokens[dot].type == "_DOT":
        return word, _members(cursor.value_before(dot), word, interpreter)
    call = cursor.open_call() if cursor.starts_argument else None
    arguments = (
        [Candidate(f"{p.name} = ", call.meaning(p.name), "argument") for p in call.unused]
        if call
        else []
    )
    if arguments and not word:
        return word, arguments
    return word, [*arguments, *_names(before.removesuffix(word), word, interpreter)]


def _names(earlier: str, word: str, interpreter: Interpreter) -> Iterator[Candidate]:
    yield from _variables(interpreter, word)
    yield from _builtins(interpreter.builtins.values(), word)
    yield from (Candidate(name, show(value), "constant") for name, value in CONSTANTS.items())
    yield from (Candidate(x, "", "keyword") for x in sorted(words.KEYWORDS | words.JOINING_WORDS))
    # What the entry itself has named on earlier lines, such as a function's parameters.
    lines = re.sub(r'"[^"\n]*"|#.*', "", earlier.rpartition("\n")[0])
    yield from map(Candidate, re.findall(r"(?<![\w.])[^\W\d]\w*", lines))


def _members(subject: Value, word: str, interpreter: Interpreter) -> Iterator[Candidate]:
    """Fields, then the builtins made for this type, then the functions that take any value."""
    for name in generic.field_names(subject):
        if name.isidentifier():
            yield Candidate(name, "field", "field")
    subjects = {builtin: entry_of(builtin).subjects for builtin in interpreter.builtins.values()}
    if subject is None:  # the result of a call, for example
        yield from _builtins((b for b in subjects if b.signature.parameters), word)
    else:
        for kind in (type_name(subject), ANY):
            yield from _builtins((b for b, kinds in subjects.items() if kind in kinds), word)
    variables = interpreter.variables
    yield from (c for c in _variables(interpreter, word) if callable(variables[c.text]))


def _in_string(cursor: Cursor) -> tuple[str, Iterable[Candidate]]:
    """A field's name in `r["…`, one of an argument's options, or a file."""
    typed = str(cursor.tokens[-1]) if cursor.tokens[-1].type == "TEXT" else ""
    quote = len(cursor.tokens) - 1 - bool(typed)
    if quote > 0 and cursor.tokens[quote - 1].type == "LSQB":
        return typed, map(Candidate, generic.field_names(cursor.value_before(quote - 1)))
    if quote > 0 and cursor.tokens[quote - 1].type == "IMPORT":
        return _files(typed, cursor.interpreter, cursor.interpreter.context.script_dir)
    call = cursor.open_call()
    options = entry_of(call.builtin).options if call and call.builtin else {}
    if call and call.current and call.current.name in options:
        return typed, map(Candidate, options[call.current.name])
    return _files(typed, cursor.interpreter)


def _files(
    typed: str, interpreter: Interpreter, base: Path | None = None
) -> tuple[str, list[Candidate]]:
    folder, start = os.path.split(typed)
    names: list[str] = []
    if interpreter.context.files:
        with contextlib.suppress(OSError, ValueError, RuntimeError):  # not a folder's path
            names = [
                path.name + "/" * path.is_dir()
                for path in Path(base or "", Path(folder).expanduser()).iterdir()
                if path.name.startswith(start) and (start or not path.name.startswith("."))
            ]
    return start, [Candidate(name, "", "file") for name in sorted(names)]


def _variables(interpreter: Interpreter, word: str) -> Iterator[Candidate]:
    for name, value in sorted(interpreter.variables.items()):
        if name.startswith(word):
            yield Candidate(name, preview(value), "variable")


def _builtins(builtins: Iterable[Builtin], word: str) -> Iterator[Candidate]:
    for builtin in sorted(builtins, key=lambda builtin: builtin.name):
        if builtin.name.startswith(word):
            yield Candidate(builtin.name, doc_of(builtin).summary, "builtin")
