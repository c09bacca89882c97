"""Gradients and updates in a loop that the script writes, beside PyTorch."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from benchmarks import problems
from benchmarks.comparison import Feature, Peers
from benchmarks.harness import code_of
from benchmarks.pytorch import Trainer, tensor, with_each_thread_count

_PROBLEM, _BATCHES = problems.dense(16, 32, 1, scale=False), 50


def _given(turns: int) -> dict[str, Any]:
    net, X, y = _PROBLEM.given(32 * _BATCHES).values()
    first, second = problems.design_of(net)["params"]
    start = {"w1": first["w"], "b1": first["b"], "w2": second["w"], "b2": second["b"]}
    batches = {"X": X.reshape(_BATCHES, 32, -1), "Y": y.reshape(_BATCHES, 32, 1)}
    return {"turns": turns, "net": net, "start": start, **batches}


def _loss(weights: dict[str, Any], x: Any, y: Any) -> Any:
    hidden = torch.addmm(weights["b1"], x, weights["w1"]).tanh()
    return torch.nn.functional.mse_loss(torch.addmm(weights["b2"], hidden, weights["w2"]), y)


def _grad(batches: list[Any], start: dict[str, Any], trainer: Trainer) -> Any:
    weights = {name: tensor(w).requires_grad_() for name, w in start.items()}
    for x, y in batches:
        gradients = torch.autograd.grad(_loss(weights, x, y), list(weights.values()))
    return gradients[0]


def _backward(batches: list[Any], start: dict[str, Any], trainer: Trainer) -> Any:
    weights = {name: tensor(w).requires_grad_() for name, w in start.items()}
    optimizer = torch.optim.Adam(weights.values(), 0.01, fused=True)
    for x, y in batches:
        optimizer.zero_grad()
        _loss(weights, x, y).backward()
        optimizer.step()
    return weights["w1"].detach()


def _model_backward(batches: list[Any], start: dict[str, Any], trainer: Trainer) -> Any:
    trainer.restart()
    for x, y in batches:
        trainer.step(x, y)
    return next(trainer.net.parameters()).detach().T


def _pytorch(work: Callable[..., Any]) -> Peers:
    def peers(turns: int, net: Any, start: dict[str, Any], X: Any, Y: Any) -> Any:
        pairs = list(zip(tensor(X), tensor(Y), strict=True))
        batches = [pairs[turn % _BATCHES] for turn in range(turns)]
        trainer = Trainer(problems.design_of(net), np.vstack(X), Y.ravel())
        return with_each_thread_count(lambda: work(batches, start, trainer))

    return peers


FEATURES = [
    Feature(
        f"{name}, 16-32-1, {{}} batches of 32",
        (1000, 100),
        _given,
        code_of(script),
        _pytorch(work),
        tolerance=0.01,
        aim=2,
    )
    for name, script, work in (
        ("`grad`", "grad_loop", _grad),
        ("`backward` and `optimizer_step` on params", "backward_loop", _backward),
        ("`backward` and `optimizer_step` on a Model", "model_backward_loop", _model_backward),
    )
]
