"""A whole number that a float would round is kept as text, or refused."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import dalang

LONG = 2**53 + 1


def crossed(value):
    engine = dalang.Engine()
    engine["x"] = value
    return engine["x"]


@pytest.mark.parametrize(
    "value",
    [
        LONG,
        -LONG,
        pytest.param(10**5000, id="huge"),
        np.int64(LONG),
        Decimal(LONG),
        Decimal(f"{LONG}.00"),
        [0.5, LONG],
        [1, 10**400],
        [[1, 2], [3, LONG]],
        (1, LONG),
        range(LONG, LONG + 2),
        np.array([[1, 2**63 - 1]]),
        np.array([2**64 - 1], np.uint64),
        np.array([LONG], object),
    ],
)
def test_a_host_cannot_hand_over_what_would_be_rounded(value):
    with pytest.raises(dalang.DaError, match=r"above 2\^53"):
        crossed(value)


def test_what_a_float_holds_or_was_never_whole_still_crosses():
    assert crossed(2**60) == 2**60
    assert crossed(np.timedelta64(LONG, "ns")) == pytest.approx(LONG / 1e9)
    assert crossed(np.array([-(2**63), 2**53])).tolist() == [-(2**63), 2**53]
    assert crossed((Decimal("1e30"), Decimal("0.1"), Decimal("Inf"))) == [1e30, 0.1, np.inf]
    assert np.isnan(crossed(np.ma.array([LONG, 1], mask=[True, False]))).tolist() == [True, False]


def test_methods_and_results_of_host_builtins_are_held_to_it():
    engine = dalang.Engine()
    engine["clock_ns"] = lambda: LONG
    with pytest.raises(dalang.DaError, match=r"above 2\^53"):
        engine.run("clock_ns()")
    net = engine.run("mlp_classifier(1, [], 3)").learn_one(np.ones(1), 1)
    for label in (LONG, np.int64(LONG)):
        with pytest.raises(dalang.DaError, match=r"above 2\^53"):
            net.learn_one(np.ones(1), label)


@pytest.mark.parametrize("long", [LONG, 2**63 - 1])
@pytest.mark.parametrize(
    "column",
    [
        lambda cells: pl.Series(cells, dtype=pl.Int64),
        lambda cells: pl.Series(cells).cast(pl.Decimal(38, 0)),
        lambda cells: pd.Series(cells, dtype="Int64"),
        lambda cells: pd.Series(pd.Categorical(cells)),
        lambda cells: pd.Series([cell and Decimal(cell) for cell in cells]),
    ],
)
def test_a_column_keeps_them_as_text(column, long):
    assert crossed(column([long, None, 7])) == [str(long), None, "7"]
    np.testing.assert_array_equal(crossed(column([2**60, None])), [2**60, np.nan])


def test_a_row_keeps_them_as_its_frame_does():
    assert crossed({"id": LONG, "n": 7}) == {"id": str(LONG), "n": 7}
    assert crossed(pd.Series([LONG, 0.5], dtype=object)) == [str(LONG), "0.5"]


def test_files_keep_or_refuse_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = dalang.Engine().run
    amounts = [
        Decimal(n) / 100 for n in np.random.default_rng(0).integers(10**14, size=99).tolist()
    ]
    columns = {"id": [Decimal(LONG)] * 99, "amount": amounts}
    pl.DataFrame(columns, {"id": pl.Decimal(38, 0), "amount": pl.Decimal(38, 18)}).write_parquet(
        "t"
    )
    assert run('read_parquet("t").id[0]') == str(LONG)
    assert run('read_parquet("t").amount').tolist() == [*map(float, amounts)]

    np.save("ids.npy", [LONG, 7])
    assert run('read_npy("ids.npy")') == [str(LONG), "7"]
    np.save("ids.npy", [[LONG, 7]])
    with pytest.raises(dalang.DaError, match=f"holds {LONG}"):
        run('read_npy("ids.npy")')
