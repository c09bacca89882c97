"""An LSTM that takes one time step at a time, beside PyTorch, from the same first weights."""

import time
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import nn

from benchmarks.harness import Result, script, value_of
from benchmarks.pytorch import tensor

_CHANNELS, _HIDDEN, _THROUGH = 8, 32, 16
_STEPS, _TURNS = 1000, 3


def _pytorch(params: Any, X: Any, y: Any, learning: bool) -> dict[str, Any]:
    """The cell takes one step, and the fused layer, with the same weights, the latest again."""
    cell, layer = nn.LSTMCell(_CHANNELS, _HIDDEN), nn.LSTM(_CHANNELS, _HIDDEN)
    last, (own, dense) = nn.Linear(_HIDDEN, 1), params
    first = {"weight_ih": own["w"].T, "weight_hh": own["u"].T, "bias_ih": own["b"]}
    for name, values in (first | {"bias_hh": 0 * own["b"]}).items():
        setattr(cell, name, shared := nn.Parameter(tensor(values).contiguous(), name != "bias_hh"))
        setattr(layer, f"{name}_l0", shared)
    last.weight.data, last.bias.data = tensor(dense["w"].T), tensor(dense["b"])
    optimizer = torch.optim.Adam([*layer.parameters(), *last.parameters()], fused=True)
    states = deque([(torch.zeros(1, _HIDDEN),) * 2], _THROUGH + 1)
    steps, outputs, seconds = tensor(X), [], []
    for t, (x, target) in enumerate(zip(steps[:, None], tensor(y[:, None]), strict=True)):
        start = time.perf_counter()
        with torch.no_grad():
            states.append(cell(x, states[-1]))
            outputs.append(last(states[-1][0]).item())
        if learning:
            optimizer.zero_grad()
            again = layer(steps[max(0, t + 1 - _THROUGH) : t + 1], states[0])[0]
            loss: Any = nn.functional.mse_loss(last(again[-1]), target)
            loss.backward()
            optimizer.step()
        seconds.append(time.perf_counter() - start)
    return {"outputs": np.array(outputs), "seconds": seconds}


def results() -> Iterator[Result]:
    torch.set_num_threads(1)
    net = value_of(f"rnn_regressor({_CHANNELS}, {_HIDDEN}, seed = 1, scale = false)")
    X = np.random.default_rng(0).normal(size=(_STEPS, _CHANNELS))
    y, params = np.roll(X[:, 0], 2), value_of("net.params", net=net)
    for learning, doing in (False, "predicting"), (True, f"learning through {_THROUGH} steps"):
        ours = script("one_step.da", net=net, X=X, y=y, learning=learning)
        turns = [(ours(), _pytorch(params, X, y, learning)) for _ in range(_TURNS)]
        if (gap := abs(turns[0][0]["outputs"] - turns[0][1]["outputs"]).max()) > 1e-2:
            raise AssertionError(f"{doing}: the outputs differ by {gap:.2g}")
        mine, theirs = np.median([[np.median(x["seconds"]) for x in each] for each in turns], 0)
        workload = f"`advance`, LSTM {_CHANNELS}-{_HIDDEN}-1, {doing}, median"
        yield Result(workload, "PyTorch", mine, theirs, note=f"outputs within {gap:.0e}")
