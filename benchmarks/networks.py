"""Dense networks beside PyTorch and scikit-learn, from the same first weights and data."""

import functools
import itertools
import math
import os
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

import dalang
from benchmarks.harness import DA, SCRIPTS, Result, duration, process, script, seconds, side_by_side
from dalang.nn.model import Model

Array = NDArray[np.float64]
_TURNS = 9
_THREADS = sorted({1, torch.get_num_threads()})  # a small network is often faster on one


def problem(sizes: list[int], count: int) -> tuple[Array, Array]:
    """Standard normal rows, whose targets or labels a network can learn."""
    random = np.random.default_rng(0)
    X = random.normal(size=(count, sizes[0]))
    scores = X @ random.normal(size=(sizes[0], sizes[-1])) / math.sqrt(sizes[0])
    return X, scores[:, 0] if sizes[-1] == 1 else scores.argmax(axis=1).astype(float)


def model_of(sizes: list[int], scale: bool) -> Model:
    maker = "mlp_regressor" if sizes[-1] == 1 else "mlp_classifier"
    code = (
        f"{maker}({sizes[0]}, {sizes[1:-1]}, {sizes[-1]}, seed = 1, scale = {str(scale).lower()})"
    )
    model: Model = dalang.Engine().run(code)
    return model


class TorchNetwork:
    """The same network with fused Adam, and its data already in tensors."""

    def __init__(self, model: Model, X: Array, y: Array) -> None:
        layers: list[torch.nn.Module] = []
        for params in model.params:
            linear = torch.nn.Linear(*params["w"].shape)
            linear.weight.data = torch.tensor(params["w"].T.copy())
            linear.bias.data.zero_()
            layers += [linear, torch.nn.ReLU()]
        self.net = torch.nn.Sequential(*layers[:-1])
        self.optimizer = torch.optim.Adam(self.net.parameters(), fused=True)
        self.X = torch.tensor(X, dtype=torch.float32)
        regressing = model.outputs[0].classes is None
        self.y = torch.tensor(y[:, None]).float() if regressing else torch.tensor(y).long()
        functions = torch.nn.functional
        self.loss: Any = functions.mse_loss if regressing else functions.cross_entropy

    def step(self, X: torch.Tensor, y: torch.Tensor) -> None:
        self.optimizer.zero_grad()
        self.loss(self.net(X), y).backward()
        self.optimizer.step()

    def each_sample(self) -> list[float]:
        rows = zip(self.X.split(1), self.y.split(1), strict=True)  # type: ignore[no-untyped-call]
        times = []
        for x, y in rows:
            start = time.perf_counter()
            self.step(x, y)
            times.append(time.perf_counter() - start)
        return times

    def fit(self, epochs: int, batch_size: int, held_out: int) -> None:
        count = len(self.X) - held_out
        for _ in range(epochs):
            for rows in torch.split(torch.randperm(count), batch_size):
                self.step(self.X[rows], self.y[rows])
            if held_out:
                self.loss_on(slice(count, None))

    def loss_on(self, rows: slice = slice(None)) -> float:
        with torch.no_grad():
            return float(self.loss(self.net(self.X[rows]), self.y[rows]))


def _loss(model: Model, X: Array, y: Array) -> float:
    engine = dalang.Engine()
    engine["net"], engine["X"], engine["y"] = model, X, y
    scores = engine.run("net.evaluate(X, y)")
    return float(scores["rmse"] ** 2 if "rmse" in scores else scores["loss"])


def _losses(ours: float, theirs: float) -> str:
    if not 0.5 < ours / theirs < 2:
        raise AssertionError(f"the two sides reach different losses: {ours:.3g} and {theirs:.3g}")
    return f"loss {ours:.3g} against {theirs:.3g}"


def _learn_one(sizes: list[int], scale: bool, must_reach: float, aim: float) -> Iterator[Result]:
    X, y = problem(sizes, 5000)  # enough that the p99 is not set by the first, cold calls
    start = model_of(sizes, scale)
    ours, theirs = script("learn_one.da", net=start, X=X, y=y), TorchNetwork(start, X, y)
    torch.set_num_threads(1)
    first = ours()
    theirs.each_sample()
    note = f"first call {duration(first['seconds'][0])}; "
    note += _losses(_loss(first["net"], X, y), theirs.loss_on())
    turns = [(ours()["seconds"], theirs.each_sample()) for _ in range(_TURNS)]
    name = f"`learn_one`, {'-'.join(map(str, sizes))}, {'running' if scale else 'no'} scaling"
    for statistic, percentile in (("median", 50), ("p99", 99)):
        mine, peer = np.median(np.percentile(turns, percentile, axis=2), axis=0)
        yield Result(f"{name}, {statistic}", "PyTorch", mine, peer, must_reach, aim, note)


def _fit(
    sizes: list[int],
    count: int,
    batch_size: int,
    epochs: int,
    held_out: int,
    targets: tuple[float, float],
) -> Result:
    X, y = problem(sizes, count + held_out)
    start = model_of(sizes, scale=True)
    validation = (X[count:], y[count:]) if held_out else None
    settings = {"epochs": epochs, "batch_size": batch_size, "validation": validation}
    ours = script("fit.da", start=start, X=X[:count], y=y[:count], **settings)
    first = seconds(ours)

    def pytorch(threads: int) -> float:
        torch.set_num_threads(threads)
        trainer = TorchNetwork(start, X, y)
        trainer.fit(epochs, batch_size, held_out)
        return trainer.loss_on(slice(count))

    def scikit_learn(X: NDArray[np.float32]) -> float:
        peer = MLPClassifier(sizes[1:-1], alpha=0, batch_size=batch_size, max_iter=epochs, tol=0)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return float(peer.fit(X, y[:count]).loss_)

    peers: list[tuple[str, Callable[[], float]]] = [
        ("PyTorch", functools.partial(pytorch, threads)) for threads in _THREADS
    ]
    if not held_out:  # scikit-learn cannot be handed a validation set
        peers.append(("scikit-learn", functools.partial(scikit_learn, X[:count].astype("f4"))))
    name, fastest = min(peers, key=lambda peer: min(seconds(peer[1]) for _ in range(2)))
    note = (
        f"first call {duration(first)}; {_losses(_loss(ours(), X[:count], y[:count]), fastest())}"
    )
    workload = (
        f"`fit`, {count} × {sizes[0]}, {'-'.join(map(str, sizes))}, batch {batch_size}, "
        f"{epochs} epochs{f', {held_out} more rows validated' if held_out else ''}"
    )
    return Result(workload, name, *side_by_side(ours, fastest, turns=5), *targets, note)


def results() -> Iterator[Result]:
    # An empty cache, so that a first call's time includes all of its compilation.
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, DALANG_CACHE=cache):
        for (sizes, *targets), scale in itertools.product(
            (([16, 32, 1], 10, 20), ([64, 128, 64, 10], 6, 10)), (False, True)
        ):
            yield from _learn_one(sizes, scale, *targets)
        for validated in (False, True):
            yield _fit([64, 64, 10], 1792, 32, 30, validated * 200, (5, 10))
            yield _fit([784, 256, 128, 10], 5120, 128, 8, validated * 570, (1.5, 2))
        ours = process([*DA, str(SCRIPTS / "xor.da")])
        note = f"with an empty cache {duration(seconds(ours))}"
        times = side_by_side(ours, process([sys.executable, str(SCRIPTS / "xor_torch.py")]), 5)
        yield Result("XOR, whole process", "PyTorch", *times, must_reach=2, aim=4, note=note)
