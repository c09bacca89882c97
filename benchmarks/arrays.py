"""Whole-array arithmetic beside NumPy, and gradients in a loop beside PyTorch."""

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from benchmarks.harness import Result, duration, script, seconds, side_by_side


def array_formula(turns: int, a: Any, b: Any, c: Any) -> float:
    for _ in range(turns):
        result = 2 * a + b * c - a / 3
    return float(result[-1])


def array_standardise(turns: int, X: Any) -> float:
    for _ in range(turns):
        Z = (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)
        total = np.exp(-(Z**2)).sum()
    return float(total)


def array_product(turns: int, X: Any, W: Any, b: Any) -> float:
    for _ in range(turns):
        total = np.maximum(X @ W + b, 0).sum()
    return float(total)


def _torch_loss(weights: dict[str, Any], x: Any, y: Any) -> Any:
    import torch

    hidden = torch.addmm(weights["b1"], x, weights["w1"]).tanh()
    return torch.nn.functional.mse_loss(torch.addmm(weights["b2"], hidden, weights["w2"]), y)


def grad_loop(turns: int, X: Any, Y: Any, start: dict[str, Any]) -> float:
    import torch

    weights = {name: w.clone().requires_grad_() for name, w in start.items()}
    for turn in range(turns):
        loss = _torch_loss(weights, X[turn % len(X)], Y[turn % len(X)])
        gradients = torch.autograd.grad(loss, list(weights.values()))
    return float(gradients[0].norm())


def backward_loop(turns: int, X: Any, Y: Any, start: dict[str, Any]) -> float:
    import torch

    weights = {name: w.clone().requires_grad_() for name, w in start.items()}
    optimizer = torch.optim.Adam(weights.values(), 0.01, fused=True)
    for turn in range(turns):
        optimizer.zero_grad()
        loss = _torch_loss(weights, X[turn % len(X)], Y[turn % len(X)])
        loss.backward()
        optimizer.step()
    return float(loss.detach())


def _timed(
    peer: Callable[..., float], turns: int, ours: dict[str, Any], theirs: dict[str, Any]
) -> tuple[float, float, float]:
    """Each side's seconds a turn, and the seconds of Dalang's first run."""
    run = script(f"{peer.__name__}.da", turns=turns, **ours)
    run_peer = functools.partial(peer, turns, **theirs)
    first = seconds(run)
    if not math.isclose(run(), run_peer(), rel_tol=0.01):
        raise AssertionError(f"{peer.__name__}: the two sides disagree")
    own, other = side_by_side(run, run_peer)
    return own / turns, other / turns, first


def _arithmetic() -> Iterator[Result]:
    draw = np.random.default_rng(0).standard_normal
    cases: list[tuple[str, Callable[..., float], int, dict[str, Any]]] = []
    for size, turns in ((100, 20_000), (10_000, 4000), (1_000_000, 20)):
        vectors = {name: draw(size) for name in "abc"}
        cases.append(
            (f"`2 * a + b .* c - a / 3`, {size:,} elements", array_formula, turns, vectors)
        )
    for rows, width, turns in ((32, 16, 4000), (10_000, 100, 10)):
        X, shape = draw((rows, width)), f"{rows:,} × {width}"
        layer = {"X": X, "W": draw((width, width)), "b": draw(width)}
        cases.append((f"standardise columns, {shape}", array_standardise, turns, {"X": X}))
        cases.append((f"`sum(max(X * W + b, 0))`, {shape}", array_product, 2 * turns, layer))
    for workload, peer, turns, data in cases:
        own, other, _ = _timed(peer, turns, data, data)
        yield Result(workload, "NumPy", own, other, must_reach=1 / 1.3, aim=2)


def _gradients() -> Iterator[Result]:
    import torch

    draw = np.random.default_rng(0).standard_normal
    X = draw((50, 32, 16))
    start = {
        "w1": draw((16, 32)) / 4,
        "b1": np.zeros(32),
        "w2": draw((32, 1)) / 6,
        "b2": np.zeros(1),
    }
    ours = {"X": X, "Y": np.sin(X[..., :1]), "start": start}
    narrowed = functools.partial(torch.tensor, dtype=torch.float32)
    theirs = {
        "X": narrowed(X),
        "Y": narrowed(ours["Y"]),
        "start": {name: narrowed(w) for name, w in start.items()},
    }
    for workload, peer in (("`grad`", grad_loop), ("`backward` and Adam", backward_loop)):
        own, other, first = _timed(peer, 1000, ours, theirs)
        note = f"the first 1,000 turns took {duration(first)}"
        yield Result(
            f"{workload}, 16-32-1, a new batch of 32 each turn", "PyTorch", own, other, note=note
        )


def results() -> Iterator[Result]:
    yield from _arithmetic()
    yield from _gradients()
