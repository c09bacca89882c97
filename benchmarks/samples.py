"""Learning and predicting one sample at a time, beside PyTorch, from the same first weights."""

import itertools
import math
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import torch

from benchmarks import problems
from benchmarks.comparison import Feature
from benchmarks.harness import AS_FAST_AS_HALF, Result, script, value_of
from benchmarks.pytorch import Trainer

_CALLS = 5000  # enough that the p99 is not set by the first, cold calls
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

    return {"seconds": [_each(learn, X, y.tolist()), _each(net.predict_one, X)], "net": net}


def _pytorch(peer: Trainer) -> list[list[float]]:
    def predict(x: Any) -> Any:
        out = peer.net(x)
        return (out if len(out) == 1 else out.argmax()).item()

    peer.restart()
    learning = _each(peer.step, list(peer.X[:, None]), list(peer.y[:, None]))
    with torch.inference_mode():
        return [learning, _each(predict, list(peer.X))]


def _latencies(sizes: list[int], scale: bool, must_reach: float, aim: float) -> Iterator[Result]:
    problem = problems.dense(*sizes, scale=scale)
    net, X, y = (given := problem.given(_CALLS)).values()
    from_script, peer = script("one_sample.da", **given), Trainer(problems.design_of(net), X, y)
    _pytorch(peer)
    for found in (from_script(), _from_python(**given)):
        scores = value_of("net.evaluate(X, y)", net=found["net"], X=X, y=y)
        loss = scores["rmse"] ** 2 if "rmse" in scores else scores["loss"]
        note = f"loss {loss:.3g} against {peer.loss_on():.3g}"
        if not math.isclose(loss, peer.loss_on(), rel_tol=0.5 if scale else 0.1):
            raise AssertionError(f"{problem.name}: {note}")
    turns = [
        (from_script()["seconds"], _from_python(**given)["seconds"], _pytorch(peer))
        for _ in range(_TURNS)
    ]
    name = f"{problem.name}, {'running' if scale else 'no'} scaling"
    for workload, call, percentile, least, most, remark in (
        (f"`learn_one`, {name}, median", 0, 50, must_reach, aim, note),
        (f"`learn_one`, {name}, p99", 0, 99, must_reach, aim, ""),
        (f"`predict_one`, {name}, median", 1, 50, AS_FAST_AS_HALF, None, ""),
    ):
        mine, python, theirs = np.median(np.percentile(turns, percentile, axis=3), axis=0)[:, call]
        yield Result(workload, "PyTorch", mine, theirs, least, most, remark, python)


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
        "`prequential`, 16-32-1, running scaling, {} samples",
        (10_000, 1000),
        problems.dense(16, 32, 1).given,
        "result = net.prequential(X, y)",
        _prequential,
        lambda net, X, y: net.prequential(X, y),
        checked="result.mae",
        tolerance=0.3,  # the peer needs no scaling, and so has no statistics to learn
        must_reach=50,
        aim=100,
    )
]


def results() -> Iterator[Result]:
    torch.set_num_threads(1)
    networks = (([16, 32, 1], 10, 20), ([64, 128, 64, 10], 6, 10))
    for (sizes, must_reach, aim), scale in itertools.product(networks, (False, True)):
        yield from _latencies(sizes, scale, must_reach, aim)
