"""Any text compiles, or gets a diagnostic with a place.

For a longer search, set MUTANTS to a range of seeds, such as 1000:100000.
"""

import os
import random
import re
from pathlib import Path

import dalang
from dalang.frontends.assist import completion, outline
from dalang.interp.diagnostics import hints
from dalang.interp.diagnostics.source import Source
from dalang.interp.syntax import words

SEEDS = range(*map(int, os.environ.get("MUTANTS", "0:1500").split(":")))
PIECES = [
    *words.KEYWORDS,
    *words.JOINING_WORDS,
    *words.SYMBOLS,
    *hints.SYMBOLS,
    *("x", "v", "sum", "append", "pi", "None", "True", "__debug__", "__builtins__", "matrix"),
    *("1", "-1", "1e999", "0.5", '"a"', '""', '"', 'r"', '"{', "{{", "\\u", "#", "\n", "\r", "\t"),
    *("é", "e\u0301", "ﬁ", "²", "٣", "日", "\0", "\x0c", "\u2028", "\ufeff", "\udc80", "😀"),
]
SCRIPTS = [
    re.sub(" *#.*", "", part)
    for path in sorted(Path(__file__).parents[1].glob("scripts/*.da"))
    for part in path.read_text(encoding="utf-8").split("\n# ---")
]


def mutant(seed):
    """A soup of tokens, or a real script with some of them changed."""
    rng = random.Random(seed)
    if seed % 3 == 0:
        soup = rng.choice(["", " "]).join(rng.choices(PIECES, k=rng.randint(1, 9)))
        return f"x = 1; v = [1]\n{soup}"
    tokens, donor = (re.findall(r"\w+|[-+*/:=|.]=?>?|\s+|.", rng.choice(SCRIPTS)) for _ in "ab")
    for _ in range(rng.choice([1, 1, 2, 4])):
        at, start = rng.randrange(len(tokens) + 1), rng.randrange(len(donor))
        new = rng.choice([[], [rng.choice(PIECES)], donor[start : start + rng.randint(1, 8)]])
        tokens[at : at + rng.choice([0, 1, 1, 3])] = new
    return "".join(tokens)


def test_any_text_compiles_or_gets_a_diagnostic_with_a_place():
    accepted = 0
    for seed in SEEDS:
        code = mutant(seed)
        problems = dalang.Engine(files=False).interpreter.check(Source(code, "fuzz.da"))
        accepted += not problems
        for problem in problems:
            assert re.search(r"^ +\| +\^+$", problem.render(), re.MULTILINE), code
            assert not re.search(r"\w+Error\b", problem.message), code
    assert 0.03 < accepted / len(SEEDS) < 0.5


def test_the_repl_can_split_and_complete_any_text():
    interpreter = dalang.Engine(files=False).interpreter
    for seed in SEEDS[::10]:
        text = Source(mutant(seed), "").text + "\n"
        entries, rest = outline.split_entries(text)
        assert ("".join(entries) + rest).strip() == text.strip()
        before = text[: random.Random(seed).randrange(len(text))]
        assert not outline.indentation(before).strip()
        assert completion.complete(before, interpreter)[0] <= len(before)
