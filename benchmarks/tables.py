"""Reading a large table, beside pandas, and learning from one, beside CatBoost."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from catboost import CatBoostClassifier

import dalang
from benchmarks.comparison import Feature, peer
from benchmarks.harness import Result


def _file() -> dict[str, Any]:
    pl.DataFrame(np.random.default_rng(0).normal(size=(500_000, 20)).round(6)).write_csv("t.csv")
    return {"path": "t.csv"}


FEATURES = [
    Feature(
        "`read_csv`, 500,000 × 20",
        _file,
        "result = read_csv(path)",
        peer("pandas", lambda path: pd.read_csv(path)),
        must_reach=1,
        aim=2,
        checked="result.to_matrix()",
    )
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
