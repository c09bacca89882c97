"""Highlights `.da` code, for anything that uses Pygments."""

import re
from collections.abc import Iterable
from typing import ClassVar

from pygments.lexer import RegexLexer, bygroups, include
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Text

from dalang.interp.syntax import words

_PUNCTUATION = "()[]{},.:;"
_OPERATORS = sorted((s for s in words.SYMBOLS if s not in _PUNCTUATION), key=len, reverse=True)
_NOT_A_NAME = r"\b(?!\s*=(?![=>]))"  # before `=`, any keyword names a field or an argument


def _one_of(choices: Iterable[str]) -> str:
    return f"(?:{'|'.join(map(re.escape, choices))})"


# The editors' TextMate grammar is made of these too, so they must also suit Oniguruma.
NAME = r"[^\W\d]\w*"
CALLED = rf"{NAME}(?=\()"
CONSTANT = rf"(?<!\.){_one_of(words.CONSTANTS)}{_NOT_A_NAME}"
KEYWORD = rf"(?<!\.){_one_of(words.KEYWORDS)}{_NOT_A_NAME}"
OPERATOR = _one_of(_OPERATORS)
RAW_STRING = r'r"[^"\n]*"?'
ESCAPE = r"\\u[0-9a-fA-F]{4}|\\.|\{\{|\}\}"
INSERT_END = r'(:[^{}"\n]*)?(\}|$)'
# These are keywords only between two operands.
JOINING_WORD = rf"(?<=[\w)\]}}\"'])( +)({_one_of(words.JOINING_WORDS)})\b(?! *(?:[,)\]=]|$))"


class DalangLexer(RegexLexer):  # type: ignore[misc]
    name = "Dalang"
    aliases: ClassVar = ["da", "dalang"]
    filenames: ClassVar = ["*.da"]

    tokens: ClassVar = {
        "root": [
            (r"\A(:load\b)(.*)", bygroups(Keyword.Pseudo, String)),
            (r"\A:\w+", Keyword.Pseudo),
            (r"#.*", Comment.Single),
            include("code"),
        ],
        "code": [
            (JOINING_WORD, bygroups(Text.Whitespace, Operator.Word)),
            (r"\s+", Text.Whitespace),
            (RAW_STRING, String),
            (r'"', String, "string"),
            (words.NUMBER.pattern, Number),
            (CONSTANT, Keyword.Constant),
            (KEYWORD, Keyword),
            (CALLED, Name.Function),
            (NAME, Name),
            (OPERATOR, Operator),
            (_one_of(_PUNCTUATION), Punctuation),
            (r".", Text),
        ],
        "string": [
            (ESCAPE, String.Escape),
            (r"\{", String.Interpol, "insert"),
            (r'"|$', String, "#pop"),
            (r'[^"\\{}\n]+|.', String),
        ],
        "insert": [
            (INSERT_END, String.Interpol, "#pop"),
            (r"[(\[{]", Punctuation, "brackets"),
            include("code"),
        ],
        "brackets": [
            (r"[)\]}]|$", Punctuation, "#pop"),
            (r"[(\[{]", Punctuation, "#push"),
            include("code"),
        ],
    }
