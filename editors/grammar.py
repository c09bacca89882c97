"""Writes the TextMate grammar from the language's own words: `python editors/grammar.py`."""

import json
from pathlib import Path

from dalang.frontends import lexer
from dalang.interp.syntax import words

GRAMMAR = Path(__file__).parent / "vscode" / "syntaxes" / "dalang.tmLanguage.json"


def grammar() -> str:
    def rule(pattern: str, scope: str) -> dict[str, object]:
        return {"match": pattern, "name": f"{scope}.dalang"}

    def inside(begin: str, end: str, patterns: list[object], scope: str) -> dict[str, object]:
        return {"begin": begin, "end": f"{end}|$", "name": f"{scope}.dalang", "patterns": patterns}

    in_code = {"include": "#code"}
    nested = inside(r"[(\[{]", r"[)\]}]", [{"include": "#nested"}, in_code], "meta.brackets")
    insert = inside(r"\{", lexer.INSERT_END, [{"include": "#nested"}, in_code], "meta.embedded")
    code = [
        {"match": lexer.JOINING_WORD, "captures": {"2": {"name": "keyword.other.dalang"}}},
        rule(lexer.RAW_STRING, "string.quoted.other"),
        inside(
            '"',
            '"',
            [rule(lexer.ESCAPE, "constant.character.escape"), insert],
            "string.quoted.double",
        ),
        rule(words.NUMBER.pattern, "constant.numeric"),
        rule(lexer.CONSTANT, "constant.language"),
        rule(lexer.KEYWORD, "keyword.control"),
        rule(lexer.CALLED, "entity.name.function"),
        rule(lexer.NAME, "variable.other"),
        rule(lexer.OPERATOR, "keyword.operator"),
    ]
    whole = {
        "name": "Dalang",
        "scopeName": "source.dalang",
        "fileTypes": ["da"],
        "patterns": [rule("#.*", "comment.line.number-sign"), in_code],
        "repository": {"code": {"patterns": code}, "nested": nested},
    }
    return json.dumps(whole, indent=2) + "\n"


if __name__ == "__main__":
    GRAMMAR.write_text(grammar(), encoding="utf-8")
