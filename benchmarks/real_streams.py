"""`prequential` on real streams beside River: one recipe, raw columns, quality and time.

To add Elec2, set ELEC2 to a CSV file of it whose last column is the label.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from river import forest, linear_model, preprocessing

import dalang
from benchmarks.harness import Result, duration, seconds

_DATA = Path(__file__).parent.parent / "examples" / "data"
_RECIPE = ".compile(optimizer = adam(0.003), replay = 8).prequential(X, y)"


def _peers(classes: int) -> dict[str, Any]:
    linear: Any = linear_model.LinearRegression(intercept_lr=0.1)
    if classes:
        linear = (
            linear_model.SoftmaxRegression if classes > 2 else linear_model.LogisticRegression
        )()
    trees: Any = forest.ARFClassifier if classes else forest.ARFRegressor
    return {
        f"River {type(linear).__name__}": preprocessing.StandardScaler() | linear,
        f"River {trees.__name__}": preprocessing.StandardScaler() | trees(seed=1),
    }


def _compare(path: Path, classes: int, target: float, lagged: bool = False) -> Iterator[Result]:
    table = pl.read_csv(path, infer_schema_length=None)
    X, y = table[:, :-1].to_numpy().astype(float), table[:, -1].to_list()
    if lagged:
        X = np.column_stack([X, [0, *y[:-1]]])
    engine = dalang.Engine()
    engine["X"], engine["y"] = X, np.array(y)
    maker = "mlp_classifier" if classes else "mlp_regressor"
    code = f"{maker}(cols(X), [64], {classes or 1}, seed = 1){_RECIPE}"
    first = seconds(lambda: engine.run(code))
    ours, found = min(seconds(lambda: engine.run(code)) for _ in range(3)), engine.run(code)
    metric, style = ("accuracy", ".1%") if classes else ("mae", ".3f")
    if found[metric] < target if classes else found[metric] > target:
        raise AssertionError(f"{path.name}: {metric} {found[metric]:{style}} misses {target}")
    rows = [dict(enumerate(x)) for x in X.tolist()]
    for name, peer in _peers(classes).items():
        guesses: list[Any] = []

        def test_then_train(peer: Any = peer, guesses: list[Any] = guesses) -> None:
            for x, truth in zip(rows, y, strict=True):
                guesses.append(peer.predict_one(x))
                peer.learn_one(x, truth)

        theirs = seconds(test_then_train)
        pairs = zip(guesses, y, strict=True)
        score = np.mean([a == b if classes else abs(a - b) for a, b in pairs])
        note = (
            f"{metric} {found[metric]:{style}} against {score:{style}}, "
            f"naive {found['baseline']:{style}}; first call {duration(first)}"
        )
        workload = f"`prequential`, {path.name}{' with `lag(y)`' * lagged}, per sample"
        yield Result(workload, name, ours / len(X), theirs / len(X), note=note)


def results() -> Iterator[Result]:
    yield from _compare(_DATA / "phishing.csv", 2, 0.88)
    yield from _compare(_DATA / "image_segments.csv", 7, 0.91)
    yield from _compare(_DATA / "trump_approval.csv", 0, 0.65)
    if elec2 := os.environ.get("ELEC2"):
        yield from _compare(Path(elec2), 2, 0.87, lagged=True)
