"""What surrounds the cursor in unfinished code: the value before a dot, and the open call.

Values are found by reading variables, fields and constant indices. No code is ever run.
"""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any

from lark import Token

from dalang.base.errors import DalangError
from dalang.interp.binding.registry import Builtin
from dalang.interp.binding.signatures import Parameter, Signature
from dalang.interp.diagnostics.errors import DaError
from dalang.interp.diagnostics.source import Source
from dalang.interp.interpreter import Interpreter
from dalang.interp.runtime import indexing
from dalang.interp.syntax.scanner import Scanner
from dalang.interp.values import generic
from dalang.interp.values.types import List, Module, Record, Value
from dalang.reference.docstrings import doc_of

_OPENING, _CLOSING = ("LPAR", "LSQB", "LBRACE"), ("RPAR", "RSQB", "RBRACE")


@dataclass(frozen=True)
class OpenCall:
    signature: Signature
    builtin: Builtin | None
    current: Parameter | None
    """The parameter whose argument is being written."""
    unused: list[Parameter]
    """Those that may still be given by name."""

    def meaning(self, parameter: str) -> str:
        return dict(doc_of(self.builtin).arguments).get(parameter, "") if self.builtin else ""


@dataclass
class _Bracket:
    at: int
    commas: int = 0
    names: list[str] = field(default_factory=list)
    current_name: str | None = None


class Cursor:
    def __init__(self, before: str, interpreter: Interpreter) -> None:
        self.interpreter = interpreter
        scanner, end = Scanner(Source(before, "")), 0
        with contextlib.suppress(DaError):  # as for a string that is not closed yet
            for token in scanner:
                end = token.end_pos or 0
        self.tokens = scanner.statement
        """The statement so far."""
        self.in_string = bool(scanner.open) and scanner.open[-1].type == "OPEN_QUOTE"
        self.in_comment = "#" in before[end:].rpartition("\n")[2] and not self.in_string
        self._brackets = _open_brackets(self.tokens)

    def value_before(self, end: int) -> Value:
        """The value of a path such as `net.params[0]` that stops at a token; None if unknown."""
        steps: list[tuple[str, Any]] = []
        while True:
            match [token.type for token in self.tokens[max(0, end - 3) : end]]:
                case [*_, "_DOT", "NAME"]:
                    steps.append(("field", self.tokens[end - 1].value))
                    end -= 2
                case ["LSQB", "CONSTANT", "RSQB"]:
                    steps.append(("item", self.tokens[end - 2].value))
                    end -= 3
                case [*_, "NAME"]:
                    break
                case _:
                    return None
        value = self.interpreter.variables.get(self.tokens[end - 1].value)
        try:
            for kind, key in reversed(steps):
                if kind == "field":
                    value = generic.get_field(value, key)
                else:
                    value = indexing.get_index(value, key) if isinstance(value, List) else None
        except DalangError:
            return None
        return value

    @property
    def in_brackets(self) -> bool:
        return bool(self._brackets)

    @property
    def starts_argument(self) -> bool:
        """Whether the cursor is in the first word of an argument."""
        kinds = [token.type for token in self.tokens[-2:]]
        if kinds[-1:] == ["NAME"]:
            kinds.pop()
        in_round = self.in_brackets and self.tokens[self._brackets[-1].at].type == "LPAR"
        return (
            in_round and kinds[-1:] in (["LPAR"], ["_COMMA"]) and self._is_call(self._brackets[-1])
        )

    def open_call(self) -> OpenCall | None:
        """The innermost call around the cursor, if its function is known."""
        bracket = next(filter(self._is_call, reversed(self._brackets)), None)
        if bracket is None:
            return None
        function, implied = self._callee(bracket.at)
        if not isinstance(function, FunctionType):
            return None
        signature: Signature = function.__dict__["signature"]()
        by_position = [p for p in signature.parameters if not p.named_only]
        filled = implied + bracket.commas - len(bracket.names) + (bracket.current_name is not None)
        if bracket.names:
            candidates = [p for p in signature.parameters if p.name == bracket.current_name]
        else:
            candidates = by_position[filled:] or [p for p in by_position if p.repeated]
        unused = [
            p
            for p in signature.parameters
            if not (p.repeated or p.name in bracket.names or p in by_position[:filled])
        ]
        current = candidates[0] if candidates else None
        return OpenCall(signature, function.__dict__.get("builtin"), current, unused)

    def _is_call(self, bracket: _Bracket) -> bool:
        kinds = [token.type for token in self.tokens[max(0, bracket.at - 1) : bracket.at + 1]]
        return kinds == ["NAME", "LPAR"]

    def _callee(self, at: int) -> tuple[Value, int]:
        """The function named before a bracket, and how many arguments stand to its left."""
        name = self.tokens[at - 1].value
        before = self.tokens[at - 2].type if at > 1 else ""
        holds_functions = before == "_DOT" and type(self.value_before(at - 2)) in (Record, Module)
        if holds_functions and callable(own := self.value_before(at)):
            return own, 0
        function = self.interpreter.variables.get(name)
        if not callable(function) and name in self.interpreter.builtins:
            function = self.interpreter.builtins[name].function
        return function, int(before in ("_DOT", "_PIPE"))


def _open_brackets(tokens: Sequence[Token]) -> list[_Bracket]:
    brackets: list[_Bracket] = []
    for at, token in enumerate(tokens):
        if token.type in _OPENING:
            brackets.append(_Bracket(at))
        elif token.type in _CLOSING:
            del brackets[-1:]
        elif brackets and token.type == "_COMMA":
            brackets[-1].commas += 1
            brackets[-1].current_name = None
        elif brackets and token.type == "ASSIGN":
            brackets[-1].current_name = str(tokens[at - 1])
            brackets[-1].names.append(str(tokens[at - 1]))
    return brackets
