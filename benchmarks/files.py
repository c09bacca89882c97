"""Reading and writing CSV files, beside pandas and Python's own reader."""

import csv
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from benchmarks.comparison import Feature, peer
from benchmarks.harness import AS_FAST_AS_HALF


def _numbers(count: int, width: int = 20) -> pl.DataFrame:
    return pl.DataFrame(np.random.default_rng(0).normal(size=(count, width)).round(6))


def _labelled(count: int, width: int = 20) -> pl.DataFrame:
    labels = np.random.default_rng(0).choice(["red", "green", "blue", "NA"], count)
    return _numbers(count, width - 1).with_columns(label=labels)


def _with_gaps(count: int, width: int = 10) -> pl.DataFrame:
    numbers = _numbers(count, width).to_numpy()
    return pl.DataFrame(np.where(numbers > 2, np.nan, numbers)).fill_nan(None)


def _quoted(count: int) -> pl.DataFrame:
    """As in a list of people, whose names hold commas."""
    return _with_gaps(count, 9).with_columns(label=pl.format("Lee, Ann {}", pl.row_index()))


def _pixels(count: int) -> pl.DataFrame:
    return pl.DataFrame(np.random.default_rng(0).integers(0, 256, (count, 785)))


def _file(frame: pl.DataFrame) -> dict[str, Any]:
    frame.write_csv("table.csv")
    return {"path": "table.csv"}


def _read_csv(
    columns: str,
    draw: Callable[[int], pl.DataFrame],
    sizes: tuple[int, int],
    must_reach: float = AS_FAST_AS_HALF,
) -> Feature:
    return Feature(
        f"`read_csv`, {{}} × {columns}",
        sizes,
        lambda count: _file(draw(count)),
        "result = read_csv(path)",
        peer("pandas", lambda path: pd.read_csv(path)),
        checked='result.drop_missing()[:, result.columns() != "label"].to_matrix()',
        peer_checked=lambda frame: frame.dropna().select_dtypes("number"),
        must_reach=must_reach,
        aim=2,
    )


def _read_rows(path: str) -> float:
    total = 0.0
    with Path(path).open(newline="", encoding="utf-8") as file:
        for cells in csv.DictReader(file):
            row: Any = {name: c if name == "label" else float(c) for name, c in cells.items()}
            total += row["column_0"]
    return total


FEATURES = [
    _read_csv("20", _numbers, (500_000, 50_000), must_reach=1 / 1.3),
    _read_csv("20, one text column with gaps", _labelled, (200_000, 20_000)),
    _read_csv("785", _pixels, (5000, 500)),
    _read_csv("5", lambda count: _labelled(count, 5), (150, 1500)),
    _read_csv("10", lambda count: _labelled(count, 10), (10_000, 1000)),
    _read_csv("10, gaps in every column", _with_gaps, (10_000, 1000)),
    _read_csv("10, gaps and quoted names", _quoted, (10_000, 1000)),
    Feature(
        "`read_rows`, {} × 10",
        (30_000, 3000),
        lambda count: _file(_labelled(count, 10)),
        "result = 0; for row in read_rows(path); result += row.column_0; end",
        peer("`csv.DictReader`", _read_rows),
    ),
    Feature(
        "`write_csv`, {} × 10",
        (50_000, 5000),
        lambda count: {"t": pd.DataFrame(_numbers(count, 10).to_dict(as_series=False))},
        'result = "ours.csv"; t.write_csv(result)',
        peer("pandas", lambda t: t.to_csv("theirs.csv", index=False)),
        checked="read_csv(result).to_matrix()",
        peer_checked=lambda _: pd.read_csv("theirs.csv"),
    ),
]
