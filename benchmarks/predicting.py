"""`predict` beside PyTorch, both given the same 64-bit input."""

from collections.abc import Callable
from typing import Any

import torch

from benchmarks import problems
from benchmarks.comparison import Feature
from benchmarks.harness import value_of
from benchmarks.pytorch import Trainer, with_each_thread_count


def _trained(problem: problems.Problem, count: int) -> dict[str, Any]:
    """The model's scaling comes from exactly standard rows, so that the peer needs none."""
    first = problem.given(512)
    for name in ["X", "y"] if problem.sample[-1] == 1 else ["X"]:
        first[name] = (first[name] - first[name].mean(axis=0)) / first[name].std(axis=0)
    return {**problem.given(count), "net": value_of("net.fit(X, y, epochs = 3)", **first)}


def _predict(name: str, given: Callable[[], dict[str, Any]], chunk: int, least: float) -> Feature:
    """PyTorch is faster on a `chunk` of rows that stays in the cache than on all at once."""

    def peers(net: Any, X: Any, y: Any) -> list[tuple[str, Callable[[], Any]]]:
        peer = Trainer(problems.design_of(net), X[:1], y[:1]).net.eval()
        inputs = torch.from_numpy(X).movedim(-1, 1)

        @torch.inference_mode()
        def predict() -> Any:
            return torch.cat([peer(part.float()) for part in torch.split(inputs, chunk)])

        return with_each_thread_count(predict)

    return Feature(
        f"`predict`, {name}",
        given,
        "result = net.predict(X)",
        peers,
        least,
        2,
        lambda net, X, y: net.predict(X),
        tolerance=0.01,
    )


def _dense(problem: problems.Problem, count: int) -> Feature:
    return _predict(f"{count:,} rows, {problem.name}", lambda: _trained(problem, count), 4096, 1.5)


FEATURES = [
    _dense(problems.SMALL, 1000),
    _dense(problems.SMALL, 1_000_000),
    _dense(problems.dense(8, 32, 1), 1_000_000),
    _dense(problems.WIDE, 20_000),
    _predict("48 pictures of 112 × 112, ResNet-18", lambda: problems.RESNET_18.given(48), 16, 1.2),
]
