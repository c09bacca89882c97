"""Convolutional networks beside PyTorch, from the same first weights and data."""

import functools
import itertools
import os
import tempfile
from collections.abc import Iterator
from unittest import mock

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

import dalang
from benchmarks.harness import Result, duration, script, seconds, side_by_side
from dalang.nn.model import Model

_COUNT, _SIDE, _CLASSES, _BATCH_SIZE, _EPOCHS = 2560, 28, 10, 64, 3


def _pictures() -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each class's own faint pattern, under standard normal noise."""
    random = np.random.default_rng(0)
    y = random.integers(_CLASSES, size=_COUNT)
    patterns = random.normal(size=(_CLASSES, 7, 7, 1)).repeat(4, axis=1).repeat(4, axis=2)
    return 0.2 * patterns[y] + random.normal(size=(_COUNT, _SIDE, _SIDE, 1)), y.astype(float)


def _same_network(model: Model) -> nn.Module:
    *kernels, last = (params["w"] for params in model.params if params)
    layers: list[nn.Module] = []
    for w in kernels:
        convolution = nn.Conv2d(w.shape[2], w.shape[3], 3, padding=1)
        convolution.weight.data = torch.tensor(w.transpose(3, 2, 0, 1).copy())
        layers += [convolution, nn.ReLU(inplace=True), nn.MaxPool2d(2)]
    linear = nn.Linear(*last.shape)
    by_channel = last.reshape(-1, kernels[-1].shape[3], _CLASSES).T  # as PyTorch flattens
    linear.weight.data = torch.tensor(by_channel.reshape(_CLASSES, -1))
    network = nn.Sequential(*layers, nn.Flatten(), linear)
    for name, values in network.named_parameters():
        if name.endswith("bias"):
            values.data.zero_()
    return network


def _pytorch(
    model: Model, X: torch.Tensor, y: torch.Tensor, threads: int, layout: torch.memory_format
) -> float:
    """Trains with fused Adam, and gives the last epoch's mean loss."""
    torch.set_num_threads(threads)
    network = _same_network(model).to(memory_format=layout)  # type: ignore[call-overload]
    optimizer = torch.optim.Adam(network.parameters(), fused=True)
    losses = []
    for _ in range(_EPOCHS):
        for rows in torch.split(torch.randperm(_COUNT), _BATCH_SIZE):
            optimizer.zero_grad()
            loss = nn.functional.cross_entropy(network(X[rows]), y[rows])
            loss.backward()  # type: ignore[no-untyped-call]
            optimizer.step()
            losses.append(loss.detach())
    return float(torch.stack(losses[-_COUNT // _BATCH_SIZE :]).mean())


def results() -> Iterator[Result]:
    # An empty cache, so that the first call's time includes all of its compilation.
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, DALANG_CACHE=cache):
        X, y = _pictures()
        code = f"cnn_classifier([{_SIDE}, {_SIDE}, 1], [16, 32], {_CLASSES}, seed = 1)"
        start = dalang.Engine().run(code)
        settings = {"epochs": _EPOCHS, "batch_size": _BATCH_SIZE, "validation": None}
        ours = script("fit.da", start=start, X=X, y=y, **settings)
        first = seconds(ours)

        tensors = torch.tensor(X).float().movedim(-1, 1), torch.tensor(y).long()
        choices = itertools.product(
            {1, torch.get_num_threads()}, (torch.contiguous_format, torch.channels_last)
        )
        peers = [functools.partial(_pytorch, start, *tensors, *choice) for choice in choices]
        fastest = min(peers, key=lambda peer: min(seconds(peer) for _ in range(2)))
        loss, peer_loss = ours().loss_history[-1], fastest()
        losses = f"loss {loss:.3g} against {peer_loss:.3g}"
        if not 0.5 < loss / peer_loss < 2:
            raise AssertionError(f"the two sides do not learn alike: {losses}")
        yield Result(
            f"`fit`, {_COUNT} × {_SIDE} × {_SIDE}, conv 16, pool, conv 32, pool, dense, "
            f"batch {_BATCH_SIZE}, {_EPOCHS} epochs",
            "PyTorch",
            *side_by_side(ours, fastest, turns=5),
            must_reach=1 if torch.backends.cpu.get_cpu_capability() == "AVX512" else 1.5,
            aim=2,
            note=f"first call {duration(first)}; {losses}",
        )
