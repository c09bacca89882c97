"""Work on large tables, beside pandas."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

import dalang
from benchmarks.comparison import Feature, Peers, peer


def _file() -> dict[str, Any]:
    pl.DataFrame(np.random.default_rng(0).normal(size=(500_000, 20)).round(6)).write_csv("t.csv")
    return {"path": "t.csv"}


def _sales(keys: int, kind: str) -> dict[str, Any]:
    """A million rows, and a row for each of their keys."""
    random = np.random.default_rng(0)
    numbers = random.choice(10**9, keys, replace=False) if kind == "scattered" else np.arange(keys)
    names = np.char.add("shop ", numbers.astype(str)) if kind == "text" else numbers
    x, y = random.normal(size=(2, 1_000_000))
    sales = pd.DataFrame({"key": random.choice(names, len(x)), "x": x, "y": y})
    shops = pd.DataFrame({"key": random.permutation(names), "area": random.random(keys)})
    return {"sales": dalang.Table(sales), "shops": dalang.Table(shops)}


def _in_pandas(work: Callable[[Any, Any], Any], text: bool) -> Peers:
    """The frames are made before the timing, with numbers for keys as integers."""

    def ways(**tables: dalang.Table) -> list[tuple[str, Callable[[], Any]]]:
        frames = [t.to_pandas().astype({"key": "str" if text else int}) for t in tables.values()]
        return [("pandas", lambda: work(frames[0], frames[1]))]

    return ways


def _grouped(sales: Any, shops: Any) -> Any:
    return sales.groupby("key").agg(n=("x", "size"), mean=("x", "mean"), top=("y", "max"))


def _joined(sales: Any, shops: Any) -> Any:
    return sales.merge(shops, on="key").drop(columns="key")


_KEYS = [(1000, "consecutive"), (1000, "scattered"), (1000, "text"), (100_000, "text")]
_WORK = {
    "group_by": (
        'sales.group_by("key", {n = "count", mean = ("x", "mean"), top = ("y", "max")})',
        _grouped,
    ),
    "merge": ('merge(sales, shops, "key")', _joined),
}

FEATURES = [
    Feature(
        "`read_csv`, 500,000 × 20",
        _file,
        "result = read_csv(path)",
        peer("pandas", lambda path: pd.read_csv(path)),
        must_reach=1,
        aim=2,
        checked="result.to_matrix()",
    ),
    *(
        Feature(
            f"`{name}`, a million rows, {keys:,} {kind} keys",
            functools.partial(_sales, keys, kind),
            f"result = {code}",
            _in_pandas(work, kind == "text"),
            must_reach=1,
            aim=2,
            checked='result.drop("key").to_matrix()',
        )
        for name, (code, work) in _WORK.items()
        for keys, kind in _KEYS
    ),
]
