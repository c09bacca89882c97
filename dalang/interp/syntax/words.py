"""The language's keywords and symbols, each with its token in the grammar."""

import re

CONSTANTS = {"true": True, "false": False, "none": None}
BLOCK_OPENERS = ("if", "for", "while", "try", "function")

KEYWORDS = {
    **{word: word.upper() for word in BLOCK_OPENERS},
    **{word: word.upper() for word in ("end", "return", "break", "continue", "global", "import")},
    **{word: word.upper() for word in ("and", "or", "not")},
    **{word: f"_{word.upper()}" for word in ("elseif", "else", "catch", "finally")},
    **dict.fromkeys(CONSTANTS, "CONSTANT"),
}

RESERVED = {"True", "False", "None", "__builtins__", "__debug__"}
"""No keywords, but Python gives them a meaning, so they cannot name a variable."""

JOINING_WORDS = {"to": "_TO", "step": "_STEP", "as": "_AS", "in": "IN", "mod": "TIMES"}
"""Keywords only after an operand; anywhere else they are names."""

SYMBOLS = {
    **dict.fromkeys(("==", "!=", "<", "<=", ">", ">="), "COMPARE"),
    **dict.fromkeys(("+=", "-=", "*=", "/="), "UPDATE"),
    **dict.fromkeys(("*", "/", "\\", ".*", "./"), "TIMES"),
    **dict.fromkeys(("^", ".^"), "POWER"),
    **dict.fromkeys(("+", "-"), "SIGN"),
    "=": "ASSIGN",
    ":=": "_DEFINE",
    "=>": "_ARROW",
    "|>": "_PIPE",
    "(": "LPAR",
    ")": "RPAR",
    "[": "LSQB",
    "]": "RSQB",
    "{": "LBRACE",
    "}": "RBRACE",
    ",": "_COMMA",
    ".": "_DOT",
    ":": "COLON",
    "'": "QUOTE",
    ";": "_SEPARATOR",
}

_DIGITS = r"[0-9]+(?:_[0-9]+)*"
NUMBER = re.compile(rf"(?:{_DIGITS}(?:\.{_DIGITS})?|\.{_DIGITS})(?:[eE][-+]?[0-9]+)?")
