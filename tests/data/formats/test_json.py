import gzip
import json
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import dalang
from dalang.base.errors import DalangError
from dalang.data.formats.json_files import json_rows
from dalang.data.table.missing import Missing

LINES = '{"a": 1, "b": 2.5, "kind": "é"}\n{"a": 2, "b": 3.5, "kind": "y"}\n'
COLUMNS = {"a": [1, 2], "b": [2.5, 3.5], "kind": ["é", "y"]}


@pytest.mark.parametrize(
    "content",
    [
        LINES,
        "\n" + LINES.replace("\n", "\r\n\r\n"),
        LINES.rstrip(),
        LINES.replace(", ", ",\n  "),  # as jq prints
        f"[{LINES.replace(chr(10), ',', 1)}]",
        *[LINES.encode(encoding) for encoding in ("utf_8_sig", "utf_16", "cp1252")],
        gzip.compress(LINES.encode(), mtime=0),
    ],
)
def test_a_table_however_it_was_saved(read, content):
    assert read("json", content) == COLUMNS


@pytest.mark.parametrize("seed", range(5))
def test_nested_and_ragged_rows_agree_with_pandas(read, seed):
    draw = random.Random(seed)

    def some(fields):
        return {name: item for name, item in fields.items() if draw.random() < 0.7}

    def row():
        place = some({"lat": draw.gauss(0, 1e-7), "city": draw.choice(["NA", "007", " é\n"])})
        return some({"n": draw.randrange(-9, 9), "user": {"age": draw.random(), "place": place}})

    rows = [row() for _ in range(40)]
    frame = pd.json_normalize(rows).astype(object)
    assert read("json", json.dumps(rows)) == frame.where(frame.notna(), None).to_dict("list")


@pytest.mark.parametrize(
    ("cells", "column"),
    [
        ("1, null, NaN, -Infinity", [1, None, None, -np.inf]),
        ('1, "", "NaN", 2.5', [1, None, None, 2.5]),
        ('"1", "NA"', ["1", "NA"]),
        ('1.5, "x", true, NaN', ["1.5", "x", "true", None]),
        ("true, null, false", [1, None, 0]),
        ("true, 2", ["true", "2"]),
        ("9007199254740993, 7, null", ["9007199254740993", "7", None]),
        ("9007199254740992, 1e30", [2**53, 1e30]),
        ('[1, 2], [], {"b": "é"}', ["[1,2]", "[]", '{"b":"é"}']),
        ("{}, null", ["{}", None]),
        ('"cut \\ud83d", "\\ud83d\\ude00"', ["cut \ufffd", "😀"]),
    ],
)
def test_a_column_loses_nothing(read, cells, column):
    text = json.dumps([{"x": cell} for cell in json.loads(f"[{cells}]")])
    assert read("json", text) == {"x": column}


def test_declared_types(read):
    text = (
        '{"n": "1.5", "s": 7, "b": 1, "o": {"x": 1}}\n{"n": "", "s": null, "b": "False", "o": {}}'
    )
    types = 'types = {n = "number", s = "text", b = "bool", o = "text"}'
    expected = {"n": [1.5, None], "s": ["7", None], "b": [True, False], "o": ['{"x":1}', "{}"]}
    assert read("json", text, types) == expected
    good, bad = json_rows(['{"n": "2"}', '{"n": "x"}'], "a", types={"n": "number"})
    assert good == {"n": 2}
    assert bad.message == 'the field `n` on line 2 of a is declared as number, but has "x"'


def test_read_rows_keeps_values_inside_one_another(run):
    Path("a").write_text('{"n": "1", "o": {"v": [1, 2]}}\n{"n": "x"\n{"n": 5, "o": {"v": [3]}}\n')
    rows = 'read_rows("a", "skip", types = {n = "number"})'
    assert list(run(f"collect(map({rows}, row => row.n + sum(row.o.v)))")) == [4, 8]


def test_pages_make_one_table(read):
    pages = '{"rows": [{"a": 1}, {"a": 2}]}\n{"rows": []}\n{"rows": [{"a": 3}]}'
    assert read("json", pages, 'at = "rows"') == {"a": [1, 2, 3]}
    assert read("json", '[{"a": 1}]', name="a.jsonl") == {"a": [1]}


def test_options(read):
    reply = '{"ok": true, "body": {"rows": [{"t": -999, "u": "down"}, {"t": 2, "u": 3}]}}'
    options = 'at = ("body", "rows"), missing = {t = -999, u = "down"}'
    assert read("json", reply, options) == {"t": [None, 2], "u": [None, 3]}
    assert read("json", '{"a": 1}') == {"a": 1}
    assert read("json", '{"a": 1}', "lines = true") == {"a": [1]}
    assert read("json", '{"a": 1}', name="a.NDJSON") == {"a": [1]}
    assert read("json", "", name="a.jsonl") == read("json", "[]") == {}


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        (LINES + '{"a": 3, "b', "", "line 3 of a is not valid JSON"),
        (LINES + '{"a": 1, "a": 2}', "", "line 3 .* `a` comes twice"),
        ("{\n'a': 1}", "", "line 2 .* double quotes"),
        ('[{"a.b": 1, "a": {"b": 2}}]', "", r"both be the column `a\.b`"),
        ("2024-01-31", "", "the end of a number"),
        (" \n", "", "a is empty"),
        ("[" * 201 + "]" * 201, "", "nested more than 200 deep"),
        ("[" * 100_000, "", "nested more than 200 deep"),
        ("1" * 5000, "", "too many digits"),
        ('{"rows": []}', 'at = "row"', "has no field `row`"),
        (LINES, "missing = {c = 1}", "names the column `c`"),
        (LINES, 'types = {c = "text"}', "names the column `c`"),
        (LINES, 'types = {a = "bool"}', "declared as bool, but has 2"),
        ("[1]", "missing = 1", "not a list of objects"),
    ],
    ids=lambda given: given[:20],
)
def test_errors(read, content, options, words):
    with pytest.raises(dalang.DaError, match=words):
        read("json", content, options)


def test_rows_that_share_no_field_are_refused_if_the_table_would_not_fit(read, monkeypatch):
    monkeypatch.setattr("dalang.base.memory._installed_bytes", lambda: 1e6)
    with pytest.raises(dalang.DaError, match="the table in a needs"):
        read("json", json.dumps([{f"id{row}": 1} for row in range(1000)]))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("[1, null]", "[1, nan]"),
        ("[[1, 2], [3, 4]]", "[1, 2; 3, 4]"),
        ("[[1, 2], [3]]", "([1, 2], [3])"),
        ("[true, false]", "[true, false]"),
        ('[1, "a", null]', '(1, "a", none)'),
        ("[1, 1152921504606846976]", '("1", "1152921504606846976")'),
        ('{"a": {"b": null}, "c": "{x}"}', '{a = {b = none}, c = "{{x}}"}'),
    ],
)
def test_values(run, text, value):
    assert run(f"x = parse_json(text); equal((x, type(x)), ({value}, type({value})))", text=text)


def test_numbers_keep_every_digit(run):
    random = np.random.default_rng(0)
    x = random.normal(size=(4, 5, 6)) * 10.0 ** random.integers(-300, 300, (4, 5, 6))
    assert_array_equal(json.loads(run("to_json(x)", x=x)), x)
    assert_array_equal(run("parse_json(to_json(x, 2))", x=x), x)
    assert (
        run('to_json((3, nan, 2^60, "é", [true]))') == '[3,null,1.152921504606847e+18,"é",[true]]'
    )


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "a.jsonl.gz"])
def test_pandas_reads_what_is_written(run, name):
    made = 'table({x = [0.5, nan], s = ("a\\n", none), b = [true, false]})'
    assert run(f'write_json({made}, "{name}"); equal(read_json("{name}"), {made})')
    expected = pd.DataFrame({"x": [0.5, None], "s": ["a\n", None], "b": [True, False]})
    pd.testing.assert_frame_equal(pd.read_json(name, lines="jsonl" in name), expected)


@pytest.mark.parametrize(
    ("value", "words"), [("{a = [inf]}", "infinite"), ("(1, sin)", "cannot hold a Function")]
)
def test_what_json_cannot_hold_leaves_the_old_file(run, value, words):
    Path("a").write_text("old")
    with pytest.raises(dalang.DaError, match=words):
        run(f'write_json({value}, "a")')
    assert Path("a").read_text() == "old"


def test_each_row_is_given_before_the_next_line_is_asked_for():
    lines = iter(['{"t": -1, "u": 5}\n', "\n", '{"t": 2\n', "7\n", '{"s": "\udcff"}\n', '{"t": 3}'])
    rows = json_rows(lines, "the feed", Missing(-1.0))
    assert next(rows) == {"t": None, "u": 5}
    assert lines.__length_hint__() == 5
    *bad, last = rows
    assert [(type(error), error.message[:6]) for error in bad] == [
        (DalangError, f"line {number}") for number in (3, 4, 5)
    ]
    assert last == {"t": 3}


def test_fields_that_come_and_go_in_a_long_file(read):
    rows = [{"a": 1}] * 700 + [{"b": {"c": 2}}] * 300 + [{"a": 3}]
    table = read("json", "\n".join(map(json.dumps, rows)))
    assert table == {"a": [1] * 700 + [None] * 300 + [3], "b.c": [None] * 700 + [2] * 300 + [None]}


def test_a_table_writes_itself_from_python(tmp_path):
    dalang.Table(pd.DataFrame({"a": [1, 2]})).write_json(tmp_path / "t.jsonl")
    assert (tmp_path / "t.jsonl").read_text() == '{"a":1}\n{"a":2}\n'
