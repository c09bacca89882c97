"""A file that is read in pieces gives what `read_csv` does."""

import gzip
import random

import numpy as np
import pytest

from dalang.base.errors import DalangError
from dalang.data.csv import CsvOptions, layout, whole
from dalang.data.csv.pieces import csv_pieces
from dalang.data.table.table import Table, of_one_type

PLAIN = [f"{at},{at % 7},x" for at in range(60)]
LATE = [
    *["1,2.5,x", "1,oops,x", "1,007,x", "1,,", "1,NA,NA", '1,"1,234.5",x', "1,5%,x", "1,1.5K,x"],
    *['1,2,"two\n3,4,lines"', '1,2,5" pipe', '1,2,"open', "1,2", "1,2,x,y", "1,9007199254740993,x"],
    *["", "# a remark", "a,b,c", "\nSecond part,,\na,b,c", "\nSource: a survey", "1,2,Málaga"],
]


@pytest.fixture
def both(tmp_path, monkeypatch, capsys):
    """What the two ways make of some bytes: a Table or a message, and their notes."""
    monkeypatch.setattr(layout, "_HEAD_LINES", 12)

    def stacked(path, options):
        tables = [*csv_pieces(path, options, 1)]
        assert len(tables) > 2
        parts = {name: of_one_type([x.columns[name] for x in tables], "") for name in "abc"}
        return Table({name: np.concatenate(own) for name, own in parts.items()})

    def outcomes(content, **options):
        (path := tmp_path / "t.csv").write_bytes(content)
        for read in stacked, whole.read_csv:
            try:
                table = read(path, CsvOptions(**options))
                yield (
                    repr({name: x.tolist() for name, x in table.columns.items()}),
                    capsys.readouterr(),
                )
            except DalangError as error:
                yield error.message

    return outcomes


@pytest.mark.parametrize("seed", range(4))
def test_whatever_comes_late_is_read_alike(both, seed):
    draw = random.Random(seed)
    for _ in range(12):
        lines = PLAIN.copy()
        for line in draw.sample(LATE, 2):
            lines.insert(draw.randrange(15, len(lines) + 1), line)
        text = "\n".join(["Report", "", "a,b,c", *lines, ""]).replace(
            "\n", draw.choice(["\n", "\r\n"])
        )
        found, expected = both(text.encode(draw.choice(["utf-8", "utf-8-sig", "utf-16"])))
        assert found == expected, text


@pytest.mark.parametrize("count", range(44, 49))
@pytest.mark.parametrize("below", ["", "\n\nSource: a survey\n"])
def test_a_row_of_totals_is_left_out_wherever_it_falls(both, count, below):
    lines = ["a,b,c", *(f"x,{at},y" for at in range(count)), f"Total,{sum(range(count))},"]
    found, expected = both(gzip.compress(("\n".join(lines) + below).encode()))
    assert found == expected
    assert "Total" in found[1].err


def test_another_encoding_after_the_start_is_refused_until_it_is_named(both):
    content = "\n".join(["a,b,c", *[f"1,2,{'x' * 2000}"] * 40, "1,2,Málaga"]).encode("cp1252")
    assert next(both(content)).endswith("t.csv is not text in utf-8")
    found, expected = both(content, encoding="cp1252")
    assert found == expected
