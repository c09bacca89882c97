"""Runs the scanner's tokens through the grammar, and words what does not fit."""

import contextlib
import functools
import sys
import zlib
from pathlib import Path

import lark
from lark import Token

from dalang.base.cache import cache_folder
from dalang.interp.diagnostics import hints
from dalang.interp.diagnostics.errors import DaError, IncompleteInput
from dalang.interp.diagnostics.source import Place, Source
from dalang.interp.syntax import words
from dalang.interp.syntax.builder import Builder, Malformed
from dalang.interp.syntax.nodes import Block
from dalang.interp.syntax.scanner import BRACES_HINT, OPERAND_ENDS, Scanner

GRAMMAR = Path(__file__).with_name("grammar.lark")
_OPERAND_STARTS = {"NAME", "CONSTANT", "OPEN_QUOTE", "LBRACE"}


@functools.cache
def _parser() -> lark.Lark:
    folder = cache_folder("parser")
    if folder is None:
        return _built(None)
    tables = folder / f"{sys.implementation.cache_tag}.tables"
    # Lark notices tables that are cut short, but not always ones with a changed byte.
    seal = tables.with_suffix(".crc")
    try:
        sealed = seal.read_bytes() if seal.exists() else None
        if tables.exists() and _checksum(tables) != sealed:
            tables.unlink()
    except OSError:
        return _built(None)
    parser = _built(tables)
    with contextlib.suppress(OSError):
        if (checksum := _checksum(tables)) != sealed:
            seal.write_bytes(checksum)
    return parser


def _checksum(path: Path) -> bytes:
    return zlib.crc32(path.read_bytes()).to_bytes(4)


def _built(tables: Path | None) -> lark.Lark:
    grammar, cache = GRAMMAR.read_text(encoding="utf-8"), str(tables) if tables else False
    lark.logger.disabled = True  # it reports a cache that it cannot write, which costs only time
    try:
        return lark.Lark(grammar, parser="lalr", lexer="basic", transformer=Builder(), cache=cache)
    finally:
        lark.logger.disabled = False


def parse(source: Source) -> Block:
    """The statements of a script. Raises IncompleteInput if it stops short, else DaError."""
    scanner, state = Scanner(source), _parser().parse_interactive("")
    try:
        for token in scanner:
            state.feed_token(token)
        return state.feed_eof()  # type: ignore[no-any-return, no-untyped-call]
    except lark.UnexpectedToken as error:
        if error.token.type == "$END":
            raise _unfinished(scanner) from None
        raise _unexpected(error.token, scanner) from None
    except Malformed as error:
        raise DaError(error.message, error.hint, Place(source, *error.span)) from None


def _unfinished(scanner: Scanner) -> DaError:
    if scanner.open:
        return IncompleteInput(
            f"this `{scanner.open[-1]}` is never closed", None, scanner.place(scanner.open[-1])
        )
    last = scanner.statement[-1] if scanner.statement else None
    if last and (last.type == "COLON" or last.type == "_DOT"):
        return _unexpected(last, scanner)
    if scanner.blocks:
        opener = scanner.blocks[-1]
        hint = "a block ends with `end`; indentation does not end it"
        return IncompleteInput(f"this `{opener}` has no `end`", hint, scanner.place(opener))
    assert last is not None
    return IncompleteInput(f"the code stops after `{last}`", None, scanner.place(last))


def _unexpected(token: Token, scanner: Scanner) -> DaError:
    place = scanner.place(token)
    bracket = next((opener for opener in reversed(scanner.open) if opener is not token), None)
    after_operand = scanner.previous in OPERAND_ENDS
    starts_line = scanner.statement and scanner.place(scanner.statement[-1]).line < place.line
    if bracket and starts_line and token.type not in ("RPAR", "RSQB", "RBRACE", "_COMMA"):
        message = f"this `{bracket}` is still open on line {place.line}"
        fix = f"close it, or put a comma before `{token}` on line {place.line}"
        return DaError(message, fix, scanner.place(bracket))
    hint = _hint_for(token, scanner)
    if hint is None and bracket and after_operand and token.type in _OPERAND_STARTS:
        return DaError("a comma is missing", "write [a, b]" if bracket == "[" else None, place)
    if token.type == "END" and hint is None and not scanner.statement:
        return DaError("this `end` has no block to close", None, place)
    shown = {"\n": "end of line", '"': "string"}.get(token, f"`{token}`")
    return DaError(f"unexpected {shown}", hint, place)


def _hint_for(token: Token, scanner: Scanner) -> str | None:
    """A hint for an unexpected token, from the statement that it is part of."""
    before = scanner.statement
    first, previous = (str(before[0]), str(before[-1])) if before else ("", "")
    enclosing = [opener.type for opener in scanner.open if opener is not token][-1:]
    if token.type == "_CLOSE_INSERT" or enclosing == ["_OPEN_INSERT"]:
        return BRACES_HINT
    if previous == "f" and token.type == "OPEN_QUOTE":
        return 'every string takes {…}, so no `f` is needed: "{x}"'
    if "lambda" in before or (
        first in hints.STATEMENTS
        and len(before) <= (1 if first == "print" else 3)
        and "=" not in before
    ):
        return hints.STATEMENTS["lambda" if "lambda" in before else first]
    if first == "import":
        return 'builtins need no import; for a script of your own, write import "file.da"'
    if token.type == "COLON":
        if enclosing == ["LBRACE"]:
            return "a Record is written {name = value}"
        rest_of_line = scanner.source.text[token.end_pos :].partition("\n")[0].partition("#")[0]
        if not rest_of_line.strip() or first in ("if", "while", "else", "elseif"):
            return "a block needs no `:`, and ends with `end`"
        return "a range is written `a to b`, or `a to b step s`"
    if first == "catch":
        return "write `catch e`; it catches every error"
    if token.type == "_DOT" and not before:
        return "to go on from the line above, start this one with `|>`"
    if token.type == "ASSIGN" and "=" in before and not enclosing:
        return "assign one variable a statement, and compare with `==`"
    if token.type in ("ASSIGN", "LSQB") and first == "function":
        return "write `function name(…)`, and `return` the result"
    if token.type == "ASSIGN" and previous in words.KEYWORDS:
        return f"`{previous}` is a keyword, so it cannot name a variable"
    if token.type == "ASSIGN" and first in ("if", "elseif", "while"):
        return "compare with `==`"
    if token.type == "_COMMA" and not enclosing:
        return "several values go in brackets: (a, b)"
    if previous == "." and len(before) > 1 and before[-2].type == "CONSTANT":
        return "a number's point needs a digit after it: 1.0"
    if (
        before
        and before[-1].type == "CONSTANT"
        and before[-1].end_pos == token.start_pos
        and token.type == "NAME"
    ):
        return f"to multiply, write {previous} * {token}"
    if (
        first in ("if", "elseif", "while", "for")
        and not enclosing
        and token.type == "NAME"
        and token != "is"
    ):
        return "the block starts on a new line, or after `;`"
    return {
        "in": "write contains(xs, x)",
        "is": "compare with `==`",
        "if": "write where(condition, a, b), or an `if` block",
        "for": "write map(xs, x => …), or a `for` block",
    }.get(token)
