import io
import math
import sys
import tracemalloc
from pathlib import Path

import pytest

from dalang.base.errors import DalangError
from dalang.data.csv import CsvOptions
from dalang.data.csv.rows import read_rows


class Feed(io.RawIOBase):
    """Standard input that hands over one line for each read, and counts them."""

    def __init__(self, content):
        self.lines = content.splitlines(keepends=True)
        self.sent = 0

    def readable(self):
        return True

    def readinto(self, buffer):
        line = b"".join(self.lines[self.sent : self.sent + 1])
        buffer[: len(line)] = line
        self.sent += 1
        return len(line)


@pytest.fixture
def live(monkeypatch):
    def start(content, report=None, **options):
        feed = Feed(content)
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(feed)))
        return feed, read_rows(Path("-"), CsvOptions(**options), report)

    return start


@pytest.mark.parametrize(
    ("top", "row", "expected"),
    [
        (b"t,v\n", b"1,2.5\n", {"t": 1, "v": 2.5}),
        (b"", b"1,2.5\n", {"c0": 1, "c1": 2.5}),
        (b"", b"1 2.5\n", {"c0": 1, "c1": 2.5}),
        (b"", b"1.5,2.5,cat\r\n", {"c0": 1.5, "c1": 2.5, "c2": "cat"}),
        (b"# log\nSensor A\n\nt;v\n", b"1;2,5\n", {"t": 1, "v": 2.5}),
        (b"t,v\n(s),(m)\n", b"1,2.5\n", {"t": 1, "v": 2.5}),
        (b"Report,\n,\nt,v\n", b"1,2.5\n", {"t": 1, "v": 2.5}),
        (b"a,b\n", b"x,y\n", {"a": "x", "b": "y"}),
        (b"t v\n", b"1 2.5\n", {"t": 1, "v": 2.5}),
    ],
)
def test_each_row_is_given_before_the_next_is_read(live, top, row, expected):
    feed, rows = live(top + row * 3)
    for count in (1, 2, 3):
        assert next(rows) == expected
        assert feed.sent == top.count(b"\n") + count


def test_bad_rows_are_reported_and_left_out(live):
    errors = []
    _, rows = live(b'a,b\n1,2\n3\n4,x\n"5,6\n7,\xff\n8,9\n', errors.append)
    assert [row["a"] for row in rows] == [1, 8]
    assert [error.error.message.split(" of ")[0] for error in errors] == [
        f"line {n}" for n in range(3, 7)
    ]


def test_a_feed_may_be_joined_in_the_middle_of_a_line(live):
    errors = []
    _, rows = live(b"a,b,c\n1,2\n3,4,5\n", errors.append)
    assert list(rows) == [{"a": 3, "b": 4, "c": 5}]
    assert len(errors) == 1


def test_a_word_among_numbers_is_an_error_with_its_line(live):
    _, rows = live(b"a,b\n1,2\n3,oops\n")
    with pytest.raises(DalangError, match='line 3 of standard input has "oops" in the column `b`'):
        list(rows)


def test_a_column_waits_for_its_first_value(live):
    _, rows = live(b"n,a,b\n1,,\n2,x,7\n3,5,8\n")
    first, *rest = rows
    assert math.isnan(first["b"])
    assert rest == [{"n": 2, "a": "x", "b": 7}, {"n": 3, "a": "5", "b": 8}]


def test_a_first_label_that_could_be_a_gap_is_kept(live):
    _, rows = live(b"n,pain\n1,none\n2,mild\n3,none\n")
    assert [row["pain"] for row in rows] == ["none", "mild", "none"]


def test_a_decimal_mark_that_turns_up_late_is_followed(live):
    _, rows = live(b"a;b\n1;2\n2,5;3\n1.000;1,234\n")
    assert [list(row.values()) for row in rows] == [[1, 2], [2.5, 3], [1000, 1.234]]


def test_an_empty_feed_has_no_rows(live):
    assert list(live(b"")[1]) == []


def test_an_empty_file_is_an_error(read):
    with pytest.raises(DalangError, match="holds no table"):
        read("")


def test_a_missing_file_is_reported_before_the_first_row(tmp_path):
    with pytest.raises(DalangError, match="there is no file"):
        read_rows(tmp_path / "absent.csv", CsvOptions())


def test_memory_does_not_grow_with_the_file(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("n,name\n" + "".join(f'{n},"name {n}"\n' for n in range(30_000)))
    rows = read_rows(path, CsvOptions())
    tracemalloc.start()
    try:
        assert sum(row["n"] for row in rows) == sum(range(30_000))
        assert tracemalloc.get_traced_memory()[1] < 300_000
    finally:
        tracemalloc.stop()


def test_a_late_decimal_comma_shows_that_earlier_points_were_doubtful(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("a\tb\n" + "1.500\t2\n" * 250 + "1.500\t2,5\n")
    with pytest.raises(DalangError, match=r"1\.500 in the column `a` .* may be 1\.5 or 1500"):
        list(read_rows(path, CsvOptions()))


@pytest.mark.parametrize("first", [b"1,oops", b"oops,ERR", b"1"])
def test_a_declared_column_survives_a_bad_first_row(live, first):
    bad = []
    _, rows = live(b"a,b\n%s\n2,3\n4,5\n" % first, bad.append, types={"a": "number", "b": "number"})
    assert list(rows) == [{"a": 2, "b": 3}, {"a": 4, "b": 5}]
    assert [(row.line, row.text) for row in bad] == [(2, first.decode())]


def test_a_late_code_is_a_bad_row_and_not_a_smaller_number(live):
    with pytest.raises(DalangError, match=r'line 3 .* "06010" in the column `zip`'):
        list(live(b"zip,n\n90210,1\n06010,2\n")[1])


def test_json_lines_are_given_as_they_arrive(live):
    bad = []
    feed, rows = live(b'{"a": 1}\n\n{"a": \n{"a": 2, "b": "x"}\n{"a": 3}\n', bad.append)
    assert (next(rows), feed.sent) == ({"a": 1}, 1)
    assert (next(rows), feed.sent) == ({"a": 2, "b": "x"}, 4)
    assert [(row.line, row.text) for row in bad] == [(3, '{"a": ')]
