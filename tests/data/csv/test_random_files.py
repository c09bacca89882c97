"""Random tables in random dialects, whole and damaged. `DALANG_THOROUGH=1` tries many more."""

import csv
import io
import os
import random
import re

import pytest

from dalang.base.errors import DalangError

BATCHES, FILES = range(40 if os.getenv("DALANG_THOROUGH") else 1), 100

NAMES = ["id", "name", "mass (g)", "x", "y", "Größe", "day", "a b", "rate %", "kind", "low, high"]
WORDS = ["Ann", "Bo", "red", "Málaga", "two words", "Oslo", "tea", "q", "O'Neil", "x1"]
ODD_WORDS = ["a, b", "c,d", "e;f", "g|h", 'say "hi"', "one\ntwo", "5 €s", "tab\there"]
CELLS = {
    "count": lambda draw: float(draw.randrange(10 ** draw.randint(1, 7))),
    "measure": lambda draw: round(draw.gauss(0, 100), 2),
    "tiny": lambda draw: draw.gauss(0, 1) * 1e-9,
    "truth": lambda draw: draw.random() < 0.5,
    "date": lambda draw: f"2024-{draw.randint(1, 12):02}-{draw.randint(1, 28):02}",
    "word": lambda draw: draw.choice(WORDS),
    "prose": lambda draw: draw.choice(WORDS + ODD_WORDS),
}
NUMBERS = ["count", "measure", "tiny"]
DEBRIS = [*b',;\t|"#\n\r .-e0x\0\xff\xe9']


def random_table(draw):
    """Lists by column, and whether a file of it should have a header."""
    height, width = draw.choice([2, 3, 8, 30, 230]), draw.randint(1, 5)
    named = draw.random() < 0.85
    names = draw.sample(NAMES, width) if named else [f"c{index}" for index in range(width)]
    table = {}
    for name in names:
        cell, gaps = CELLS[draw.choice(list(CELLS) if named else NUMBERS)], draw.choice([0, 0, 0.2])
        table[name] = [
            None if row and draw.random() < gaps else cell(draw) for row in range(height)
        ]
    return table, named


def saved(table, named, draw):
    separator, end = (
        draw.choice(",,;\t|" if len(table) > 1 else ","),
        draw.choice(["\n", "\r\n", "\r"]),
    )
    decimal = draw.choice(".,") if separator == ";" else "."
    rows = list(zip(*table.values(), strict=True))
    gap = draw.choice(["NA", "?", "#N/A", *[""] * 3 * ((None,) * len(table) not in rows)])

    def text(cell):
        if isinstance(cell, float):
            return repr(cell).removesuffix(".0").replace(".", decimal)
        return gap if cell is None else str(cell)

    file = io.StringIO()
    quoting = draw.choice([csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    if len(table) == 1 and any(re.search("[;|\t]", text(cell)) for (cell,) in rows):
        quoting = csv.QUOTE_ALL  # or it would be a fair file of two columns
    writer = csv.writer(file, delimiter=separator, quoting=quoting, lineterminator="\n")
    if len(table) > 1:
        padded = f"Results{separator * (len(table) - 1)}\n" * (named and len(table) > 2)
        dated = "Results, May\n\n" * (named or len(table) > 2)  # else it makes a fair header
        file.write(draw.choice(["", "", "# a note\n", "Results\n", dated, padded]))
    writer.writerows([table] * named)
    for row in rows:
        writer.writerow(map(text, row))
        file.write("\n" * (draw.random() < 0.003))
    encoding = draw.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16", "cp1252"])
    return file.getvalue().replace("\n", end).encode(encoding)


def outcome(read, content):
    try:
        return read(content)
    except DalangError as error:
        return f"{error.message}: {error.hint}"


@pytest.mark.parametrize("batch", BATCHES)
def test_a_file_gives_the_table_that_was_saved_or_asks_for_an_option(routes, batch):
    draw, asked = random.Random(batch), 0
    for _ in range(FILES):
        table, named = random_table(draw)
        content = saved(table, named, draw)
        for route, read in routes.items():
            found = outcome(read, content)
            if isinstance(found, str):
                assert re.search(r"\bmay .* write \w+ = ", found), (route, content[:300])
                asked += 1
            else:
                assert found == table, (route, content[:300])
    assert asked < 0.08 * FILES * len(routes)


@pytest.mark.parametrize("batch", BATCHES)
def test_every_route_makes_the_same_of_a_damaged_file(routes, batch):
    draw = random.Random(batch)
    for _ in range(FILES):
        content = bytearray(saved(*random_table(draw), draw))
        for _ in range(draw.randint(1, 3)):
            at = draw.choice(
                [draw.randrange(len(content)), draw.randrange(40), -draw.randrange(40)]
            )
            content[at : at + draw.choice([0, 1, 1, 5]) or None] = [draw.choice(DEBRIS)]
        found = {route: outcome(read, bytes(content)) for route, read in routes.items()}
        # Of two faults, either may be met first.
        assert found["polars"] == found["forked"] or {*map(type, found.values())} == {str}, content
