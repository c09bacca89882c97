import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dalang.base import forks
from dalang.base.errors import DalangError
from dalang.data.csv import CsvOptions, table_from_cells, whole
from dalang.data.formats.formats import write_csv
from dalang.data.table.frames import from_frame
from dalang.data.table.table import Table

ROOT = Path(__file__).parents[3]
quick = settings(
    derandomize=True,
    deadline=None,
    max_examples=150,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


def read(path, **options):
    return whole.read_csv(path, CsvOptions(**options))


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/data/*.csv")), ids=lambda p: p.name)
def test_shipped_files_agree_with_pandas(path):
    assert read(path).equals(from_frame(pd.read_csv(path, sep=None, engine="python")))


@pytest.mark.parametrize(
    "content",
    [
        "a,b,c\n" + "1.5,x,2\n" * 300,
        "Title\r\na;b\r\n" + '1,5;"x;y"\r\n' * 300 + "\r\n",
        "a,b\n" + "1,2\n" * 299 + "?,3\n",
        "a,b\n" + "1,NA\n2,\n3,4\n" * 100,
        "a,b\n" + ("1,2\n" * 100 + '# a "note\na,b\n') * 3,
        "a,b\n" + '"x\n# y",2\n' * 300 + "Total,600\n\nSource: a survey\n",
    ],
    ids=["plain", "exported", "a late gap", "gaps", "comments and headers", "a total"],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_rows_below_the_first_lines_are_all_read(tmp_path, content, encoding):
    (tmp_path / "t.csv").write_bytes(content.encode(encoding))
    assert read(tmp_path / "t.csv").height == 300


CELLS = st.sampled_from(
    [
        *["1", "2.5", "", "NA", "x", " 3", "4 ", '"5"', ' "a,b"', '"p\nq"', '"1,5"', "1.234"],
        *["# no", "-", "1e3", "inf", "nan", "9007199254740993", "é", 'x"y', "a", "b", "Total", " "],
        *[
            '""',
            "true",
            "#x",
            "a note",
            "Note: x",
            '"a"b"',
            '"1"2',
            "420",
            "007",
            "2K",
            "1.5K",
            '"p\n# q\n"',
        ],
    ]
)


@quick
@given(
    st.sampled_from(["1,2", "1.5,x", "x,1.234", "x,y", "x,", '"2,5",1', "1,2,", "true,1"]),
    st.lists(
        st.lists(CELLS, min_size=1, max_size=3).map(",".join)
        | st.sampled_from(["", "a,b", "# no", "Total,420", "Note: x,"]),
        max_size=4,
    ),
    st.sampled_from(["\n", "\r\n"]),
    st.booleans(),
)
def test_polars_cuts_odd_lines_as_python_does(tmp_path, monkeypatch, usual, late, end, ended):
    path = tmp_path / "t.csv"
    path.write_bytes((end.join(["a,b", *[usual] * 210, *late]) + end * ended).encode())
    results = []
    for lost in (False, True):
        monkeypatch.setattr(forks, "is_lost", lambda _, lost=lost: lost)
        try:
            results.append(read(path))
        except DalangError as error:
            results.append(error.message)
    large, small = results
    assert (
        large.equals(small)
        if isinstance(large, Table) and isinstance(small, Table)
        else large == small
    )


@settings(quick, max_examples=150)
@given(
    st.sampled_from(["a,b", "1990,1991", "a,b,", "a", "a,1990"]),
    st.sampled_from(["1,2", "1.5,x", "x,1.234", "x,y", "x,", "1.234,2·5", "1,2,", "true,1", "7"]),
    st.lists(
        st.lists(CELLS.filter(lambda cell: not {*'"#'} & {*cell}), min_size=2, max_size=2).map(
            ",".join
        )
        | st.sampled_from(["", " ", ",", "a,b", "1990,1991", "Total,60", "Note: x,", "1_0,2·5"]),
        max_size=3,
    ),
    st.sampled_from(",;\t"),
    st.sampled_from(
        [
            {},
            {"header": True},
            {"decimal": ","},
            {"decimal": "."},
            {"types": {"a": "text"}},
            {"types": {"a": "number"}},
        ]
    ),
)
def test_polars_reads_numbers_as_the_rule_does(
    tmp_path, monkeypatch, header, usual, late, separator, options
):
    path, text = tmp_path / "t.csv", "\n".join([header, *[usual] * 210, *late])
    path.write_text(text.replace(",", separator).replace("·", ","), encoding="utf-8")
    results = []
    for lost in (False, True):
        monkeypatch.setattr(forks, "is_lost", lambda _, lost=lost: lost)
        try:
            results.append(repr([*read(path, **options).rows()]))
        except DalangError as error:
            results.append(error.message)
    assert results[0] == results[1]


def test_a_column_takes_its_type_from_all_of_its_rows(tmp_path):
    (tmp_path / "t.csv").write_bytes(b"a,b\n" + b"1,2\n" * 300_000 + b"3.5,caf\xe9\n")
    table = read(tmp_path / "t.csv")
    assert table.row(0) == {"a": 1, "b": "2"}
    assert table.row(300_000) == {"a": 3.5, "b": "café"}
    with pytest.raises(DalangError, match='row 300000 holds "café"'):
        table.to_matrix()


WORDS = st.one_of(
    st.none(),
    st.sampled_from(["NA", "=1+1", "'=x", "-", "@a", "# x", "a;b", "a b", "sep=;", "```", "'"]),
    st.text("ab,;|\t\n\"'=#é ", min_size=1, max_size=6).filter(lambda s: s == s.strip()),
)


@quick
@given(
    st.lists(st.tuples(WORDS, st.floats(), WORDS), min_size=1, max_size=6),
    st.permutations(range(3)),
    st.integers(1, 3),
    st.sampled_from(["t.csv", "t.tsv", "t.csv.gz"]),
)
def test_what_is_written_reads_back(tmp_path, rows, order, width, name):
    texts, numbers, more = zip(*rows, ("word", 1.0, "word"), strict=True)
    columns = [
        ("a name", np.array(texts, object)),
        ("=n", np.array(numbers)),
        ("c", np.array(more, object)),
    ]
    table = Table(dict(columns[index] for index in order[:width]))
    write_csv(table, tmp_path / name)
    assert read(tmp_path / name).equals(table)


def test_a_header_alone_is_a_table_with_no_rows(tmp_path):
    (tmp_path / "t.csv").write_text("a,b\n")
    assert read(tmp_path / "t.csv").shape == (0, 2)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("empty.csv", "holds no table"),
        ("*.csv", "there is no file"),
        (".", "cannot open"),
    ],
)
def test_paths_are_single_local_files(tmp_path, name, message):
    (tmp_path / "empty.csv").touch()
    with pytest.raises(DalangError, match=message):
        read(tmp_path / name)


def test_a_small_file_loads_neither_jax_nor_matplotlib():
    code = (
        "import sys, pathlib, dalang.builtins.figures.charts;"
        "from dalang.builtins.tables import csv_files as files;"
        "files.read_csv(pathlib.Path('examples/data/digits.csv'));"
        "print({'matplotlib', 'jax'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert done.stdout == "set()\n", done.stderr


def test_a_short_row_is_not_taken_for_one_that_ends_in_a_gap(read):
    rows = "a,b,c\n" + "1,2,\n4,,6\n" * 150
    assert read(rows + "7,8,\n")["c"] == [None, 6] * 150 + [None]
    with pytest.raises(DalangError, match="line 302"):
        read(rows + "7,8\n1,2,3\n")


@pytest.mark.parametrize("remark", ["zip,town", "# moved,away"])
def test_numbers_kept_as_text_take_in_no_comment_or_second_header(read, remark):
    rows = "01067,Dresden\n" * 250
    found = read(f"zip,town\n{rows}{remark}\n{rows}", types={"zip": "text"})
    assert found == {"zip": ["01067"] * 500, "town": ["Dresden"] * 500}


def test_a_word_in_a_padding_cell_is_an_error_even_if_it_marks_gaps_elsewhere(read):
    rows = "a,b,\n" + "1,NA,\n3,4,\n" * 110
    assert read(rows) == {"a": [1, 3] * 110, "b": [None, 4] * 110}
    with pytest.raises(DalangError, match=r"line 222 .* has 3 cells"):
        read(rows + "5,6,NA\n")


@pytest.mark.parametrize(("head", "name"), [("", "c0"), ("1990", "1990")])
def test_a_second_header_is_left_out_though_its_cell_would_pass_among_numbers(read, head, name):
    part = f"{head},town\n" + "7,Oslo\n" * 210
    assert read(part * 2, header=True) == {name: [7] * 420, "town": ["Oslo"] * 420}


def test_a_row_of_no_break_spaces_is_empty(read):
    rows = "Oslo,x\n" * 210
    assert read(f"a,b\n{rows}\xa0,\xa0\n{rows}") == {"a": ["Oslo"] * 420, "b": ["x"] * 420}


@pytest.mark.parametrize("route", ["polars", "forked"])
@pytest.mark.parametrize(
    ("content", "last"),
    [
        ("a,b\n" + '1,"x,,NA,y"\n,z\nNA,"x,,NA,y"\n' * 70, [None, "x,,NA,y"]),
        ("a;b\n" + "1,5;St. Ives, UK\n" * 210, [1.5, "St. Ives, UK"]),
        ("a;b\n" + "1,5;x\n" * 209 + "1.234;y\n", [1234, "y"]),
        ("a,b\n" + "1,x\n" * 209 + "-0.5,Flat #4\n", [-0.5, "Flat #4"]),
        ("a,b\n" + "1,2\n" * 209 + "4294967296,#N/A\n", [2**32, None]),
        ("a,b\n" + "1,2\n" * 209 + "3,many\n", [3, "many"]),
        ("a b\n" + "  1.5  2 \n" * 209 + "NA \t 4\n", [None, 4]),
    ],
    ids=[
        "gaps in quotes",
        "decimal commas",
        "thousands",
        "a fraction",
        "a long number",
        "a word",
        "spaces",
    ],
)
def test_what_the_first_rows_did_not_show_is_read(routes, route, content, last):
    assert [column[209] for column in routes[route](content).values()] == last


def test_polars_gives_each_row_its_own_text_in_a_long_column_of_few_values(routes):
    towns = np.random.default_rng(0).choice(["Oslo", " Lima", "NA", ""], 4500).tolist()
    found = routes["polars"]("n,town\n" + "".join(f"1,{town}\n" for town in towns))
    assert found["town"] == [{"Oslo": "Oslo", " Lima": "Lima"}.get(town) for town in towns]


@pytest.mark.parametrize("letter", "ǾӾ簊")
def test_no_letter_passes_for_a_digit(routes, letter):
    for route in ("polars", "forked"):
        assert routes[route]("n\n" + "12\n" * 210 + f"1{letter}2\n")["n"][-1] == f"1{letter}2"


@pytest.mark.parametrize(("opening", "closing"), [('"', '"'), ('"Bob', 'a screen of 32"')])
def test_two_stray_quotes_far_apart_swallow_no_rows(routes, opening, closing):
    rows = f"1,{'x' * 600}\n" * 220
    for route in ("polars", "forked"):
        with pytest.raises(DalangError, match=r"line 222 .* has a quote that does not close"):
            routes[route](f"n,name\n{rows}2,{opening}\n{rows}3,{closing}\n")


def test_a_parser_reads_a_long_text_in_one_cell(routes):
    text = "\n".join(["A line of prose, with a comma.", "And one without."] * 3000)
    for route in ("polars", "forked"):
        assert routes[route]("n,name\n" + "1,x\n" * 220 + f'2,"{text}"\n')["name"][-1] == text


@pytest.mark.parametrize(
    ("first", "late", "expected"),
    [
        ("35004,x", "06010,y", ["35004", "06010"]),
        ("7,x", "2.5,y", [7, 2.5]),
        ("7,x", "1.5K,y", [7, 1500]),
        ("1.5,x", "NA,y", [1.5, None]),
        ("1.5,x", "9007199254740993,y", ["1.5", "9007199254740993"]),
        ("1.500,2", '2.750,"2,5"', [1500, 2750]),
        ("EU,1", "NA,2", ["EU", "NA"]),
    ],
)
def test_a_late_cell_counts_as_much_as_an_early_one(routes, first, late, expected):
    for route in ("polars", "forked"):
        assert (
            routes[route]("a,b\n" + f"{first}\n" * 250 + f"{late}\n{first}\n")["a"][-3:-1]
            == expected
        )


def test_a_wide_row_that_lacks_256_cells_is_not_taken_for_whole(routes):
    row = ",".join(["1.5"] * 300) + "\n"
    with pytest.raises(DalangError, match=r"line 41 .* has 44 cells"):
        routes["polars"](row * 40 + row[4 * 256 :] + row * 3)


def test_a_grid_of_cells_is_read_as_a_file_is():
    grid = [
        ["Stock", "", ""],
        [""] * 3,
        ["id", "say", "n"],
        ["007", 'a,"b"\nc', "1.5"],
        ["008", "", "2"],
    ]
    assert [*table_from_cells(grid, "the sheet", CsvOptions()).rows()] == [
        {"id": "007", "say": 'a,"b"\nc', "n": 1.5},
        {"id": "008", "say": None, "n": 2},
    ]
