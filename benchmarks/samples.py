"""Learning one sample at a time, beside PyTorch, from the same first weights."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import torch

from benchmarks import problems
from benchmarks.comparison import Feature
from benchmarks.harness import Result, script, value_of
from benchmarks.pytorch import Trainer

_CALLS = 5000
_TURNS = 7


def _each(call: Callable[..., Any], *columns: Iterable[Any]) -> list[float]:
    times = []
    for arguments in zip(*columns, strict=True):
        start = time.perf_counter()
        call(*arguments)
        times.append(time.perf_counter() - start)
    return times


def _from_python(net: Any, X: Any, y: Any) -> dict[str, Any]:
    def learn(x: Any, target: float) -> None:
        nonlocal net
        net = net.learn_one(x, target)

    return {"seconds": _each(learn, X, y.tolist()), "net": net}


def _pytorch(peer: Trainer) -> list[float]:
    peer.restart()
    return _each(peer.step, list(peer.X[:, None]), list(peer.y[:, None]))


def _latency(sizes: list[int], must_reach: float, aim: float) -> Result:
    problem = problems.dense(*sizes)
    net, X, y = (given := problem.given(_CALLS)).values()
    from_script, peer = script("one_sample.da", **given), Trainer(problems.design_of(net), X, y)
    _pytorch(peer)
    for found in (from_script(), _from_python(**given)):
        scores = value_of("net.evaluate(X, y)", net=found["net"], X=X, y=y)
        loss = scores["rmse"] ** 2 if "rmse" in scores else scores["loss"]
        note = f"loss {loss:.3g} against {peer.loss_on():.3g}"
        if not math.isclose(loss, peer.loss_on(), rel_tol=0.5):
            raise AssertionError(f"{problem.name}: {note}")
    turns = [
        (from_script()["seconds"], _from_python(**given)["seconds"], _pytorch(peer))
        for _ in range(_TURNS)
    ]
    mine, python, theirs = np.median(np.median(turns, axis=2), axis=0)
    workload = f"`learn_one`, {problem.name}, median"
    return Result(workload, "PyTorch", mine, theirs, must_reach, aim, note, python)


def _prequential(net: Any, X: Any, y: Any) -> list[tuple[str, Callable[[], float]]]:
    peer = Trainer(problems.design_of(net), X, y)

    def test_then_train() -> float:
        peer.restart()
        # One pass gives both the prediction's error and the gradient.
        losses = map(peer.step, peer.X[:, None], peer.y[:, None])
        return sum(math.sqrt(loss.item()) for loss in losses) / len(X)

    torch.set_num_threads(1)
    return [("PyTorch loop", test_then_train)]


FEATURES = [
    Feature(
        "`prequential`, 16-32-1, 10,000 samples",
        lambda: problems.dense(16, 32, 1).given(10_000),
        "result = net.prequential(X, y)",
        _prequential,
        python=lambda net, X, y: net.prequential(X, y),
        checked="result.mae",
        tolerance=0.3,  # the peer needs no scaling, and so has no statistics to learn
        must_reach=100,
        aim=200,
    )
]


def results() -> Iterator[Result]:
    torch.set_num_threads(1)
    yield _latency([16, 32, 1], must_reach=10, aim=20)
    yield _latency([64, 128, 64, 10], must_reach=6, aim=10)
