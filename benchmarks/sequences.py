"""An LSTM and a transformer beside PyTorch, from the same first weights and data."""

import functools
import os
import tempfile
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

import dalang
from benchmarks.harness import Result, duration, script, seconds, side_by_side
from dalang.nn.layers import Tree
from dalang.nn.model import Model

_CLASSES, _EPOCHS = 10, 2
_THREADS = sorted({1, torch.get_num_threads()})
_LSTM = f"lstm_layer(8, 64), dense_layer(64, {_CLASSES})"
_BLOCK = "transformer_layer(64, 4, hidden = 256)"
_TRANSFORMER = f"{_BLOCK}, {_BLOCK}, global_pool_layer(), dense_layer(64, {_CLASSES})"


def _sequences(shape: tuple[int, int, int]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each class's own faint level in every channel, under standard normal noise."""
    random = np.random.default_rng(0)
    y = random.integers(_CLASSES, size=shape[0])
    levels = random.normal(size=(_CLASSES, 1, shape[2])) / shape[2] ** 0.5
    return 0.5 * levels[y] + random.normal(size=shape), y.astype(float)


def _loaded(module: nn.Module, weights: dict[str, Any]) -> nn.Module:
    """The module with these matrices. Its biases start at zero, as Dalang's do."""
    for name, values in module.named_parameters():
        if name in weights:
            values.data = torch.tensor(weights[name].T.copy())
        elif "bias" in name:
            values.data.zero_()
    return module


class _Judge(nn.Module):
    """A dense layer on what `summarise` makes of the body's result."""

    def __init__(self, body: nn.Module, summarise: Callable[[Any], Any], last: Tree) -> None:
        super().__init__()
        self.body, self.summarise = body, summarise
        self.last = _loaded(nn.Linear(*last["w"].shape), {"weight": last["w"]})

    def forward(self, x: torch.Tensor) -> Any:
        return self.last(self.summarise(self.body(x)))


def _same_lstm(model: Model) -> nn.Module:
    cell, last = model.params
    weights = {"weight_ih_l0": cell["w"], "weight_hh_l0": cell["u"]}
    lstm = _loaded(nn.LSTM(8, 64, batch_first=True), weights)
    return _Judge(lstm, lambda result: result[1][0][0], last)


def _same_transformer(model: Model) -> nn.Module:
    def block(params: Tree) -> nn.Module:
        *inputs, output = (params["attention"][p]["w"] for p in ("query", "key", "value", "output"))
        _, first, second = params["feedforward"]["layers"]
        weights = {
            "self_attn.in_proj_weight": np.hstack(inputs),
            "self_attn.out_proj.weight": output,
            "linear1.weight": first["w"],
            "linear2.weight": second["w"],
        }
        layer = nn.TransformerEncoderLayer(64, 4, 256, 0, batch_first=True, norm_first=True)
        return _loaded(layer, weights)

    blocks = nn.Sequential(*map(block, model.params[:2]))
    return _Judge(blocks, lambda steps: steps.mean(dim=1), model.params[-1])


def _pytorch(
    make: Callable[[], nn.Module], X: torch.Tensor, y: torch.Tensor, batch_size: int, threads: int
) -> float:
    """Trains with fused Adam, and gives the last epoch's mean loss."""
    torch.set_num_threads(threads)
    network = make()
    torch.manual_seed(0)
    optimizer = torch.optim.Adam(network.parameters(), fused=True)
    losses = []
    for _ in range(_EPOCHS):
        for rows in torch.split(torch.randperm(len(X)), batch_size):
            optimizer.zero_grad()
            loss = nn.functional.cross_entropy(network(X[rows]), y[rows])
            loss.backward()  # type: ignore[no-untyped-call]
            optimizer.step()
            losses.append(loss.detach())
    return float(torch.stack(losses[-len(X) // batch_size :]).mean())


def _fit(
    name: str,
    layers: str,
    same_network: Callable[[Model], nn.Module],
    shape: tuple[int, int, int],
    batch_size: int,
    must_reach: float,
) -> Result:
    X, y = _sequences(shape)
    start = dalang.Engine().run(f'sequential(({layers}), seed = 1).compile(loss = "cross_entropy")')
    settings = {"epochs": _EPOCHS, "batch_size": batch_size, "validation": None}
    ours = script("fit.da", start=start, X=X, y=y, **settings)
    first = seconds(ours)

    given = (lambda: same_network(start), torch.tensor(X).float(), torch.tensor(y).long())
    peers = [functools.partial(_pytorch, *given, batch_size, threads) for threads in _THREADS]
    fastest = min(peers, key=lambda peer: min(seconds(peer) for _ in range(2)))
    loss, peer_loss = ours().loss_history[-1], fastest()
    losses = f"loss {loss:.3g} against {peer_loss:.3g}"
    if not 0.8 < loss / peer_loss < 1.25:
        raise AssertionError(f"the two sides do not learn alike: {losses}")
    return Result(
        f"`fit`, {' × '.join(map(str, shape))}, {name}, batch {batch_size}, {_EPOCHS} epochs",
        "PyTorch",
        *side_by_side(ours, fastest, turns=5),
        must_reach=must_reach,
        aim=2,
        note=f"first call {duration(first)}; {losses}",
    )


def results() -> Iterator[Result]:
    # An empty cache, so that a first call's time includes all of its compilation.
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, DALANG_CACHE=cache):
        wide = torch.backends.cpu.get_cpu_capability() == "AVX512"
        yield _fit("LSTM 64", _LSTM, _same_lstm, (2048, 50, 8), 64, 0.8 if wide else 1.3)
        name = "2 blocks, 4 heads, hidden 256"
        yield _fit(name, _TRANSFORMER, _same_transformer, (1024, 64, 64), 32, 1.3)
