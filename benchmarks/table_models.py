"""`fit_table` beside CatBoost, both at their defaults.

The ten real tables may not be shipped. Name a folder that holds each as NAME.csv.gz in the
variable DALANG_TABLES; docs/performance.md says where they come from.
"""

import os
import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor
from sklearn.metrics import log_loss, root_mean_squared_error

import dalang
from benchmarks.harness import Result, engine_with, seconds

_QUANTITIES = {
    "ames": "Sale_Price",
    "concrete": "compressive_strength",
    "diamonds": "price",
    "hotel_rates": "avg_price_per_room",
    "wage": "wage",
}
_CLASSES = {
    "mlc_churn": "churn",
    "credit": "Status",
    "hpc": "class",
    "email": "spam",
    "attrition": "Attrition",
}
_PREDICTIONS = 5000


class _Outcome(NamedTuple):
    seconds: float
    error: float
    model: Any


def _both(data: Any, target: str, classify: bool) -> tuple[_Outcome, _Outcome]:
    """Each trains once on the first three quarters, and is scored on the rest."""
    cut, X, y = len(data) * 3 // 4, data.drop(columns=target), data[target]
    texts = [name for name in X if not pd.api.types.is_numeric_dtype(X[name])]
    filled = X.fillna(dict.fromkeys(texts, ""))

    def ours() -> Any:
        task: Any = "classify" if classify else "regress"
        return dalang.Table(data[:cut]).fit_table(target, task=task, seed=1)

    def theirs() -> Any:
        kind = CatBoostClassifier if classify else CatBoostRegressor
        trees = kind(cat_features=texts, verbose=False, allow_writing_files=False)
        return trees.fit(filled[:cut], y[:cut])

    def outcome(train: Any, test: Any) -> _Outcome:
        started = time.perf_counter()
        model = train()
        predicted = model.predict_proba(test) if classify else model.predict(test)
        elapsed = time.perf_counter() - started
        score = log_loss if classify else root_mean_squared_error
        return _Outcome(elapsed, score(y[cut:], predicted), model)

    return outcome(ours, X[cut:]), outcome(theirs, filled[cut:])


def _table(count: int) -> Any:
    """Eight columns of numbers with gaps, two of text, and a label that depends on both kinds."""
    random = np.random.default_rng(0)
    numbers, groups = random.normal(size=(count, 8)), random.integers(6, size=(count, 2))
    label = np.where(numbers[:, :3].sum(axis=1) + groups[:, 0] % 2 > 0.5, "yes", "no")
    numbers[random.random(numbers.shape) < 0.02] = np.nan
    texts = {name: np.char.add(name, groups[:, i].astype(str)) for i, name in enumerate("st")}
    return pd.DataFrame(100 * numbers, columns=list("abcdefgh")).assign(**texts, y=label)


def _made_up() -> Iterator[Result]:
    ours, theirs = _both(data := _table(20_000), "y", classify=True)
    note = f"log loss {ours.error:.3g} against {theirs.error:.3g}"
    workload = "`fit_table`, 15,000 × 11, compiling included"
    yield Result(workload, "CatBoost", ours.seconds, theirs.seconds, 1, 2, note)
    engine = engine_with(net=ours.model, row=data.iloc[0].to_dict())
    engine.run("net.predict_one(row)")
    loop = f"for i = 1 to {_PREDICTIONS}; net.predict_one(row); end"
    each = seconds(lambda: engine.run(loop)) / _PREDICTIONS
    yield Result("`predict_one` of a raw row, 10 columns", "a budget of", each, 2e-4, 1, 4)


def _real(folder: Path) -> Iterator[Result]:
    times, ratios = np.zeros(2), {}
    for name, target in (_QUANTITIES | _CLASSES).items():
        data = pd.read_csv(folder / f"{name}.csv.gz", keep_default_na=False, na_values=[""])
        ours, theirs = _both(data, target, classify=name in _CLASSES)
        times += ours.seconds, theirs.seconds
        ratios[name] = ours.error / theirs.error
    workload = "`fit_table`, 10 real tables, compiling included"
    yield Result(workload, "CatBoost", times[0], times[1], 1, 2)
    mean, worst = statistics.geometric_mean(ratios.values()), max(ratios.values())
    note = ", ".join(f"{name} {ratio:.2f}" for name, ratio in ratios.items())
    workload = "their test error over CatBoost's, "
    yield Result(workload + "geometric mean", "CatBoost", mean, 1, 1 / 0.99, 1 / 0.95, timed=False)
    yield Result(workload + "at worst", "CatBoost", worst, 1, 1 / 1.1, 1, note, timed=False)


def results() -> Iterator[Result]:
    yield from _made_up()
    if folder := os.environ.get("DALANG_TABLES"):
        yield from _real(Path(folder))
    else:
        print("the real tables are left out, since DALANG_TABLES is not set", file=sys.stderr)
