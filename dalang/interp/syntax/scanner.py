"""Splits a script into tokens.

It tracks brackets and strings, so it can tell which newlines end a statement or a row, and when
`end`, `to`, `step` and `as` are keywords. That leaves the grammar without conflicts.
"""

import re
import unicodedata
from collections.abc import Iterator

from lark import Token

from dalang.interp.diagnostics import hints
from dalang.interp.diagnostics.errors import DaError
from dalang.interp.diagnostics.source import Place, Source
from dalang.interp.syntax import words

OPERAND_ENDS = {"NAME", "CONSTANT", "LAST", "RPAR", "RSQB", "RBRACE", "CLOSE_QUOTE", "QUOTE"}
_ENDS_A_LINE = (
    OPERAND_ENDS
    | {"END", "RETURN", "BREAK", "CONTINUE", "TRY", "COLON"}
    | {"_ELSE", "_CATCH", "_FINALLY", "_DOT"}
)

_SYMBOLS = sorted({*words.SYMBOLS, *hints.SYMBOLS}, key=len, reverse=True)
_TOKEN = re.compile(
    r"[^\S\n]*(?:#.*)?"
    rf'(?:(?P<newline>\n)|(?P<number>{words.NUMBER.pattern})|(?P<quote>r?")|(?P<word>[^\W\d]\w*)'
    rf"|(?P<symbol>{'|'.join(map(re.escape, _SYMBOLS))}|.)|(?P<finish>\Z))"
)
_BLANK_LINES = re.compile(r"(?:\s|#.*)*+")
_ASSIGNMENT = re.compile(r"\s*=(?![=>])")
_NAMED_BLOCK = re.compile(rf"[^\S\n]+(?:{'|'.join(words.BLOCK_OPENERS)})\b")
_TEXT = re.compile(r'(?:[^"\\{}\n]|\\.|\{\{|\}\})+')
_RAW_TEXT = re.compile(r'[^"\n]+')
_FORMAT = re.compile(r'[^{}"\n]*')
_ESCAPE = re.compile(r"\\u[0-9a-fA-F]{4}|\\.|\{\{|\}\}")
_ESCAPED = {r"\n": "\n", r"\t": "\t", r"\r": "\r", r"\"": '"', "\\\\": "\\", "{{": "{", "}}": "}"}
BRACES_HINT = "write {{ and }} for braces that are only text"
DEEPEST_NESTING = 100


def too_deep(place: Place) -> DaError:
    message = f"this is nested more than {DEEPEST_NESTING} deep"
    return DaError(message, "give the inner parts names of their own", place)


class Scanner:
    """An iterator of tokens that also knows what is open around the latest one."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.open: list[Token] = []  # brackets, quotes and the braces in strings
        self.blocks: list[Token] = []
        self.statement: list[Token] = []  # the statement so far, without the latest token
        self._text = source.text
        self._at = 0
        self._rows: set[int | None] = set()  # where each `[` that is not an index stands

    def __iter__(self) -> Iterator[Token]:
        while token := self._in_string() if self._inside("OPEN_QUOTE") else self._in_code():
            # The compiler counts exactly. This only stops early; a string's `"{` opens two.
            if len(self.open) + len(self.blocks) > 2 * DEEPEST_NESTING:
                raise too_deep(self.place(token))
            yield token
            if token.type == "_SEPARATOR":
                self.statement = []
            else:
                self.statement.append(token)

    @property
    def previous(self) -> str:
        return self.statement[-1].type if self.statement else ""

    @property
    def in_rows(self) -> bool:
        return bool(self.open) and self.open[-1].start_pos in self._rows

    def place(self, token: Token) -> Place:
        return Place(self.source, token.start_pos or 0, token.end_pos or 0)

    def _inside(self, *kinds: str) -> bool:
        return bool(self.open) and self.open[-1].type in kinds

    def _token(self, kind: str, start: int, value: object = None) -> Token:
        token = Token(kind, self._text[start : self._at], start_pos=start, end_pos=self._at)
        if value is not None:
            token.value = value
        return token

    def _error(self, message: str, hint: str | None, start: int, end: int | None = None) -> DaError:
        return DaError(message, hint, Place(self.source, start, end or self._at))

    def _in_code(self) -> Token | None:
        while True:
            match = _TOKEN.match(self._text, self._at)
            assert match and match.lastgroup
            kind, start = match.lastgroup, match.start(match.lastgroup)
            spaced, self._at = start > self._at, match.end()
            if kind in ("newline", "finish") and (
                quotes := [t for t in self.open if t.type == "OPEN_QUOTE"]
            ):
                raise DaError("this string is not closed", BRACES_HINT, self.place(quotes[0]))
            if kind == "finish":
                return None
            if kind == "number":
                return self._token("CONSTANT", start, float(match[kind]))
            if kind == "quote":
                self.open.append(self._token("OPEN_QUOTE", start))
                return self.open[-1]
            if kind == "word":
                return self._word(start)
            if kind == "symbol":
                return self._symbol(match[kind], start, spaced)
            if token := self._newline(start):
                return token

    def _newline(self, start: int) -> Token | None:
        token = self._token("ROW" if self.open else "_SEPARATOR", start)
        self._at = _end_of(_BLANK_LINES, self._text, self._at)
        goes_on = self._text.startswith(("|>", "]") if self.open else "|>", self._at)
        if goes_on or self.previous not in _ENDS_A_LINE or (self.open and not self.in_rows):
            return None
        return token

    def _word(self, start: int) -> Token:
        if not self._text[start : self._at + 1].isascii():  # `\w` is not quite Unicode's rule
            if not self._text[start].isidentifier():
                raise self._error(f"unexpected `{self._text[start]}`", None, start, start + 1)
            self._at = start + 1
            while self._at < len(self._text) and f"_{self._text[self._at]}".isidentifier():
                self._at += 1
        word = unicodedata.normalize("NFC", self._text[start : self._at])
        kind = self._keyword(word)
        if kind == "END":
            self._at = _end_of(_NAMED_BLOCK, self._text, self._at)
            del self.blocks[-1:]
        token = self._token(kind, start, word if kind == "NAME" else None)
        if kind == "CONSTANT":
            token.value = words.CONSTANTS[word]
        elif kind == "IF" and self.previous == "_ELSE":
            raise DaError("unexpected `else if`", "write `elseif`", self.place(token))
        elif word in words.BLOCK_OPENERS and kind != "NAME":
            self.blocks.append(token)
        return token

    def _keyword(self, word: str) -> str:
        if word in words.JOINING_WORDS and self.previous in OPERAND_ENDS:
            return words.JOINING_WORDS[word]
        if word not in words.KEYWORDS or self.previous == "_DOT":
            return "NAME"
        if self._inside("LPAR", "LBRACE") and _ASSIGNMENT.match(self._text, self._at):
            return "NAME"
        return "LAST" if word == "end" and self.open else words.KEYWORDS[word]

    def _symbol(self, symbol: str, start: int, spaced: bool) -> Token:
        after_operand = self.previous in OPERAND_ENDS
        if self._inside("_OPEN_INSERT") and symbol[0] in ":}":
            return self._end_of_insert(start)
        if symbol not in words.SYMBOLS or (symbol == "'" and (spaced or not after_operand)):
            shown = f"`{symbol}`" if symbol.isprintable() else f"character U+{ord(symbol):04X}"
            in_string = self._inside("_OPEN_INSERT")
            raise self._error(
                f"unexpected {shown}",
                hints.SYMBOLS.get(symbol, BRACES_HINT if in_string else None),
                start,
            )
        token = self._token(
            "ROW" if symbol == ";" and self.in_rows else words.SYMBOLS[symbol], start
        )
        if self.in_rows and spaced and after_operand:
            signed = token.type == "SIGN" and not self._text[self._at : self._at + 1].isspace()
            if signed or symbol in "([":
                alternative = f", or put a space after `{symbol}`" if signed else ""
                raise self._error("a comma is missing", f"write [a, b]{alternative}", start)
        if symbol in "([{":
            self.open.append(token)
            if symbol == "[" and not after_operand:
                self._rows.add(start)
        elif self.open and self.open[-1] + symbol in ("()", "[]", "{}"):
            self.open.pop()
        return token

    def _end_of_insert(self, start: int) -> Token:
        self._at = start + 1
        if self._text[start] == ":":
            self._at = _end_of(_FORMAT, self._text, self._at)
            return self._token("FORMAT", start, self._text[start + 1 : self._at])
        self.open.pop()
        return self._token("_CLOSE_INSERT", start)

    def _in_string(self) -> Token:
        start, raw = self._at, self.open[-1] == 'r"'
        if match := (_RAW_TEXT if raw else _TEXT).match(self._text, start):
            self._at = match.end()
            text = match[0] if raw else _ESCAPE.sub(lambda m: self._unescape(m, start), match[0])
            return self._token("TEXT", start, text)
        self._at += 1
        character = self._text[start : self._at]
        if character == '"':
            self.open.pop()
            return self._token("CLOSE_QUOTE", start)
        if character == "{":
            self.open.append(self._token("_OPEN_INSERT", start))
            return self.open[-1]
        if character == "}":
            raise self._error("this `}` closes nothing", BRACES_HINT, start)
        in_insert = len(self.open) > 1 and self.open[-2].type == "_OPEN_INSERT"
        hint = BRACES_HINT if in_insert else r"a string ends on its line; write \n for a new line"
        raise DaError("this string is not closed", hint, self.place(self.open[-1]))

    def _unescape(self, match: re.Match[str], offset: int) -> str:
        escape = match[0]
        if escape in _ESCAPED:
            return _ESCAPED[escape]
        if len(escape) == 6 and not 0xD800 <= (code := int(escape[2:], 16)) <= 0xDFFF:
            return chr(code)
        hint = r'write \\ for a backslash, or a raw string: r"C:\data"'
        raise self._error(
            f"unknown escape `{escape}`", hint, offset + match.start(), offset + match.end()
        )


def _end_of(pattern: re.Pattern[str], text: str, start: int) -> int:
    match = pattern.match(text, start)
    return match.end() if match else start
