"""`fit` beside PyTorch and scikit-learn, from the same first weights and data."""

import functools
import statistics
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from benchmarks import problems
from benchmarks.comparison import Feature
from benchmarks.harness import Result, duration, seconds
from benchmarks.problems import Problem, design_of
from benchmarks.pytorch import Trainer, with_each_thread_count
from dalang.base.wording import counted


def _scikit_learn(hidden: list[int], X: Any, y: Any, epochs: int, batch_size: int) -> float:
    peer = MLPClassifier(hidden, alpha=0, batch_size=batch_size, max_iter=epochs, tol=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return float(peer.fit(X, y).loss_)


def _fit(
    problem: Problem,
    count: int,
    batch_size: int,
    epochs: int,
    must_reach: float,
    aim: float,
    tolerance: float = 0.2,
) -> Feature:
    """The sides shuffle differently, so their losses differ, but by less than training gains."""

    def peers(net: Any, X: Any, y: Any) -> list[tuple[str, Callable[[], Any]]]:
        trainer = Trainer(design := design_of(net), X, y)
        ways = with_each_thread_count(lambda: trainer.fit(epochs, batch_size))
        if all(layer["kind"] == "dense" for layer in design["layers"]):
            hidden = [int(layer["out_dim"]) for layer in design["layers"][:-1]]
            work = functools.partial(_scikit_learn, hidden, X.astype("f4"), y, epochs, batch_size)
            ways.append(("scikit-learn", work))
        return ways

    shape = " × ".join(map(str, problem.draw(1, *problem.sample)[0].shape[1:3]))
    return Feature(
        f"`fit`, {count:,} × {shape}, {problem.name}, batch {batch_size}, "
        + counted(epochs, "epoch"),
        lambda: problem.given(count),
        f"result = net.fit(X, y, {epochs}, {batch_size})",
        peers,
        must_reach,
        aim,
        lambda net, X, y: net.fit(X, y, epochs, batch_size),
        "result.loss_history[end]",
        tolerance,
    )


FEATURES = [
    _fit(problems.SMALL, 1792, 32, 30, must_reach=10, aim=30),
    _fit(problems.WIDE, 5120, 128, 8, must_reach=2, aim=3),
    _fit(problems.TRANSFORMER, 1024, 32, 1, must_reach=2, aim=3, tolerance=0.1),
    _fit(problems.LSTM, 2048, 64, 2, must_reach=1.7, aim=2, tolerance=0.02),
    _fit(problems.GRU, 2048, 64, 2, must_reach=4, aim=6, tolerance=0.02),
    _fit(problems.CNN, 2560, 64, 2, must_reach=1.5, aim=2),
    _fit(problems.RESNET, 1280, 64, 2, must_reach=1.5, aim=2, tolerance=0.05),
    _fit(problems.COLOUR_CNN, 1280, 32, 1, must_reach=1.5, aim=2),
    _fit(problems.COLOUR_RESNET, 640, 32, 1, must_reach=1.5, aim=2, tolerance=0.1),
]


def results() -> Iterator[Result]:
    """A fit that compiles takes many times as long as a warm one, so 0.5× means that it did not."""
    net, X, y = problems.SMALL.given(1810).values()

    def fit(count: int) -> float:
        return seconds(lambda: net.fit(X[:count], y[:count], 30, 32))

    warm = statistics.median(fit(1800) for _ in range(7))
    times = sorted(map(fit, range(1801, 1811)))
    workload = "`fit` again with one more row, 64-64-10, the ninth quickest of 10"
    note = f"the slowest took {duration(times[-1])}"
    yield Result(workload, "a warm `fit`", times[-2], warm, must_reach=0.5, note=note)
