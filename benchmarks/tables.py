"""Work on large tables, beside pandas, and learning from one, beside CatBoost."""

import functools
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from catboost import CatBoostClassifier

import dalang
from benchmarks.comparison import Feature, Peers, peer
from benchmarks.harness import Result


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


def _table(count: int) -> Any:
    """Eight columns of numbers with gaps, two of text, and a label that depends on both kinds."""
    random = np.random.default_rng(0)
    numbers, groups = random.normal(size=(count, 8)), random.integers(6, size=(count, 2))
    label = np.where(numbers[:, :3].sum(axis=1) + groups[:, 0] % 2 > 0.5, "yes", "no")
    numbers[random.random(numbers.shape) < 0.02] = np.nan
    texts = {name: np.char.add(name, groups[:, i].astype(str)) for i, name in enumerate("st")}
    return pd.DataFrame(100 * numbers, columns=list("abcdefgh")).assign(**texts, y=label)


def results() -> Iterator[Result]:
    """One run of each at its usual settings, since only the first one compiles."""
    data = _table(25_000)
    train, test = data[:20_000], data[20_000:]
    started = time.perf_counter()
    net = dalang.Table(train).fit_table("y", seed=1)
    between = time.perf_counter()
    trees = CatBoostClassifier(cat_features=["s", "t"], verbose=False, allow_writing_files=False)
    trees.fit(train.drop(columns="y"), train.y)
    times = between - started, time.perf_counter() - between
    scores = net.evaluate(test)["accuracy"], trees.score(test.drop(columns="y"), test.y)
    note = "test accuracy {:.1%} against {:.1%}".format(*scores)
    yield Result("`fit_table`, 20,000 × 11, compiling included", "CatBoost", *times, 1, 2, note)
