"""`missing =` in each reader."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import dalang

NAN = np.nan


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return dalang.Engine().run


@pytest.fixture(params=["whole", "rows"])
def read(request, run, tmp_path):
    """A CSV text's columns, with None for each missing value, read whole or row by row."""
    call = "collect(read_rows({}))" if request.param == "rows" else "read_csv({})"

    def read(text, options):
        (tmp_path / "t.csv").write_text(text)
        rows = list(run(call.format(f'"t.csv", {options}')))
        return {n: [row[n] if row[n] == row[n] else None for row in rows] for n in rows[0]}

    return read


@pytest.mark.parametrize(
    ("text", "options", "columns"),
    [
        ("a,b\n-9999.0,1\n2.5,-9999\n", "-9999", {"a": [None, 2.5], "b": [1, None]}),
        ("a;b\n-9999,0;1\n2,5;-9.999\n", "-9999", {"a": [None, 2.5], "b": [1, None]}),
        ("a;b\n-9999.0;1\n2,5;-9,999\n", "-9999", {"a": [None, 2.5], "b": [1, -9.999]}),
        ("a,b\n-999.000,1\n2.125,3\n", "[-999, 3]", {"a": [None, 2.125], "b": [1, None]}),
        ("a,b\n-9999.0,1\n2,3\n", '"-9999"', {"a": [None, 2], "b": [1, 3]}),
        ("a,b\n0,0\n1,off\n", '{b = (0, "off")}', {"a": [0, 1], "b": [None, None]}),
        # Undeclared, the first would be a row of units, and the second a row of names.
        ("a,b\nleer,leer\n1,2\n3,4\n", '"leer"', {"a": [None, 1, 3], "b": [None, 2, 4]}),
        ("leer,leer\n1,2\n", '"leer"', {"c0": [None, 1], "c1": [None, 2]}),
        ("M,b\n1,M\n M ,2\n", '"M"', {"M": [1, None], "b": [None, 2]}),
        (
            "k,x\nred,1\n-1,2\nredder,3\n",
            '(-1, "red")',
            {"k": [None, None, "redder"], "x": [1, 2, 3]},
        ),
        ("k,x\na,-99\nb,2\nc,-99\nTotal,-196\n", "-99", {"k": [*"abc"], "x": [None, 2, None]}),
        ("k,x\na,-99\nb,2\nTotal,7\n", "-99", {"k": ["a", "b", "Total"], "x": [None, 2, 7]}),
        ("k,x\n007,1\n7,2\n", '{k = "007"}, text = "k"', {"k": [None, "7"], "x": [1, 2]}),
        ("k,x\nfalse,0\n,1\n0,2\n", "0", {"k": [False, None, None], "x": [None, 1, 2]}),
        ("k,x\n99999999999999999999,1\n4,2\n", "1e20", {"k": [None, 4], "x": [1, 2]}),
    ],
)
def test_declared_values_are_missing_in_csv(read, text, options, columns):
    assert read(text, f"missing = {options}") == columns


def test_csv_agrees_with_pandas(read, tmp_path):
    cells = np.random.default_rng(0).choice(["-9999", "-9999.0", "off", "1.5", "-99"], (300, 3))
    text = "\n".join(map(",".join, ["abc", *cells]))
    found = pd.DataFrame(read(text, 'missing = (-9999, "off")'), dtype=float)
    assert found.equals(pd.read_csv(tmp_path / "t.csv", na_values=[-9999, "off"]))


def test_a_column_that_the_file_lacks_is_an_error(read, run):
    with pytest.raises(dalang.DaError, match="`missing` names the column `tmp`") as caught:
        read("temp,b\n1,2\n", "missing = {tmp = -1}")
    assert "temp" in caught.value.hint
    run('read_csv("t.csv").write_parquet("t.parquet")')
    with pytest.raises(dalang.DaError, match="`missing` names the column `tmp`"):
        run('read_parquet("t.parquet", missing = {tmp = -1})')


def test_parquet_keeps_its_types_and_its_precision(run):
    pl.DataFrame(
        {
            "single": pl.Series([-999.9, 0.5, 0], dtype=pl.Float32),
            "long": [2**63 - 1, 3, None],
            "flag": [False, None, True],
            "code": ["007", "off", "0"],
        }
    ).write_parquet("t.parquet")
    table = run('read_parquet("t.parquet", missing = (-999.9, 2^63 - 1, 0, "off"))')
    assert_array_equal(table["single"], [NAN, 0.5, NAN])
    assert_array_equal(table["long"], [NAN, 3, NAN])
    assert_array_equal(table["flag"], [0, NAN, 1])
    assert table["code"] == ["007", None, None]
    assert run('read_parquet("t.parquet", missing = {single = 0}).code') == ["007", "off", "0"]


@pytest.mark.parametrize(
    ("stored", "missing", "expected"),
    [
        (np.array([[-999.9, 1], [2, 9]], "f4"), "[-999.9, 9]", [[NAN, 1], [2, NAN]]),
        (np.array([np.inf, 0], "f2"), "[1e20, 1e-20]", [np.inf, 0]),
        (np.array([255, 1], "u1"), "[-1, 1]", [255, NAN]),
        (np.array([[1 - 2**63, 1]]), "-2^63", [[NAN, 1]]),
        (np.array([True, False]), "0", [True, False]),
        (np.array(["a", "off"]), '"off"', ["a", None]),
        (np.array(-1), "-1", NAN),
    ],
)
def test_declared_values_are_missing_in_npy(run, stored, missing, expected):
    np.save("x.npy", stored)
    assert_array_equal(run(f'read_npy("x.npy", missing = {missing})'), expected)
