"""The time that training takes to reach a test accuracy, beside PyTorch with its usual Adam.

`DALANG_DATA` names a folder with mnist5k.csv.gz (784 pixels and `digit`), basic_motions_train.csv
and basic_motions_test.csv (100 steps of 6 channels and `label`), and tiny_shakespeare.txt.
Both sides have the same layers and batches, and their own first weights. Scoring is not timed.
"""

import functools
import math
import os
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import torch
from torch import Tensor, nn

from benchmarks.harness import Result, duration, seconds, value_of
from benchmarks.pytorch import THREADS, tensor

_SEEDS, _MOST_ROUNDS = (1, 2, 3), 60
_SPAN, _LETTERS_A_ROUND = 32, 1 << 15


class Task(NamedTuple):
    name: str
    model: str
    peer: Callable[[], nn.Module]
    rounds: list[tuple[Any, Any]]
    """The rows that are trained on between two scores, in turn."""
    test: tuple[Any, Any]
    batch_size: int
    accuracy: float
    epochs: int = 1
    """Of each round."""


class _Standardised(nn.Module):
    def __init__(self, X: Any) -> None:
        super().__init__()
        rows = tensor(X).flatten(0, -2)
        self.mean, self.std = rows.mean(0), rows.std(0)

    def forward(self, x: Tensor) -> Tensor:
        x = (x - self.mean) / self.std
        return x.movedim(-1, 1) if x.ndim == 4 else x


class _MeanState(nn.LSTM):
    def forward(self, x: Tensor) -> Tensor:  # type: ignore[override]
        return super().forward(x)[0].mean(1)


class _Writer(nn.Module):
    def __init__(self, letters: int) -> None:
        super().__init__()
        self.letters = nn.Embedding(letters, 64)
        self.places = nn.Parameter(0.02 * torch.randn(_SPAN, 64))
        block = functools.partial(nn.TransformerEncoderLayer, batch_first=True, norm_first=True)
        self.blocks = nn.ModuleList(block(64, 4, 256, 0) for _ in range(2))
        self.last = nn.Sequential(nn.LayerNorm(64), nn.Linear(64, letters))
        self.mask = nn.Transformer.generate_square_subsequent_mask(_SPAN)

    def forward(self, ids: Tensor) -> Any:
        x = self.letters(ids.long()) + self.places
        for block in self.blocks:
            x = block(x, self.mask, is_causal=True)
        return self.last(x).movedim(-1, 1)


def _mnist(folder: Path) -> Task:
    rows = np.random.default_rng(0).permutation(pl.read_csv(folder / "mnist5k.csv.gz").to_numpy())
    X, y = rows[:, :-1].reshape(-1, 28, 28, 1).astype(float), rows[:, -1].astype(float)

    def peer() -> nn.Module:
        stages = [
            (nn.Conv2d(*x, 3, padding=1), nn.MaxPool2d(2), nn.ReLU()) for x in [(1, 16), (16, 32)]
        ]
        layers = _Standardised(X[:4000]), *stages[0], *stages[1], nn.Flatten(), nn.Linear(1568, 10)
        return nn.Sequential(*layers).to(memory_format=torch.channels_last)  # type: ignore[call-overload,no-any-return]

    model = "cnn_classifier([28, 28, 1], [16, 32], 10)"
    train, test = [(X[:4000], y[:4000])], (X[4000:], y[4000:])
    return Task("4,000 MNIST digits, `cnn_classifier`", model, peer, train, test, 32, 0.96)


def _motions(folder: Path) -> Task:
    def part(name: str) -> tuple[Any, Any]:
        rows = pl.read_csv(folder / f"basic_motions_{name}.csv")
        y = np.unique(rows["label"].to_numpy(), return_inverse=True)[1]
        return rows.drop("label").to_numpy().reshape(-1, 100, 6), y.astype(float)

    def peer() -> nn.Module:
        cells = _MeanState(6, 32, batch_first=True)
        return nn.Sequential(_Standardised(train[0]), cells, nn.Linear(32, 4))

    name, train = "40 recordings of motions, `rnn_classifier`", part("train")
    return Task(name, "rnn_classifier(6, 32, 4)", peer, [train], part("test"), 10, 0.9, 5)


def _text(folder: Path) -> Task:
    text = np.frombuffer((folder / "tiny_shakespeare.txt").read_bytes(), np.uint8)
    letters, ids = np.unique(text, return_inverse=True)
    rows = ids[: -(len(ids) % (_SPAN + 1)) or None].reshape(-1, _SPAN + 1).astype(float)
    size, cut = _LETTERS_A_ROUND // _SPAN, len(rows) * 9 // 10
    train = np.random.default_rng(0).permutation(rows[:cut])[: cut - cut % size]
    *rounds, test = (
        (x[:, :-1], x[:, 1:]) for x in [*train.reshape(-1, size, _SPAN + 1), rows[cut::4]]
    )
    block = "transformer_layer(64, 4, hidden = 256, causal = true)"
    model = f"""sequential((
        embedding_layer({len(letters)}, 64), positional_layer({_SPAN}, 64), {block}, {block},
        layer_norm_layer(64), dense_layer(64, {len(letters)})
    )).compile(muon(averaging = 100), "cross_entropy")"""
    name = "the next letter of a text, 2 transformer blocks, `muon(averaging = 100)`"
    return Task(name, model, lambda: _Writer(len(letters)), rounds, test, 16, 0.4)


def _ours(task: Task, seed: int) -> Iterator[tuple[float, float]]:
    """Each round's seconds, and the accuracy after it."""
    net = value_of(f"seed({seed}); {task.model}")
    for at in range(_MOST_ROUNDS):
        began = time.perf_counter()
        net = net.fit(*task.rounds[at % len(task.rounds)], task.epochs, task.batch_size)
        yield time.perf_counter() - began, net.evaluate(*task.test)["accuracy"]


def _theirs(task: Task, seed: int) -> Iterator[tuple[float, float]]:
    torch.manual_seed(seed)
    optimizer = torch.optim.Adam((net := task.peer()).parameters(), fused=True)
    *rounds, test = ((tensor(X), torch.tensor(y).long()) for X, y in [*task.rounds, task.test])

    def train(X: Tensor, y: Tensor) -> None:
        for _ in range(task.epochs):
            for rows in torch.split(torch.randperm(len(X)), task.batch_size):
                optimizer.zero_grad()
                nn.functional.cross_entropy(net(X[rows]), y[rows]).backward()  # type: ignore[no-untyped-call]
                optimizer.step()

    for at in range(_MOST_ROUNDS):
        took = seconds(functools.partial(train, *rounds[at % len(rounds)]))
        with torch.no_grad():
            accuracy = float((net(test[0]).argmax(1) == test[1]).double().mean())
        yield took, accuracy


def _until(rounds: Iterator[tuple[float, float]], wanted: float) -> tuple[float, float]:
    """The seconds and the rounds that it takes."""
    total = 0.0
    for count, (took, accuracy) in enumerate(rounds, 1):
        total += took
        if accuracy >= wanted:
            return total, count
    return math.inf, math.inf


def _compared(task: Task) -> Result:
    def a_round(threads: int) -> float:
        torch.set_num_threads(threads)
        return min(next(_theirs(task, 0))[0] for _ in range(2))

    torch.set_num_threads(min(THREADS, key=a_round))
    first = next(_ours(task, 0))[0]
    runs = [
        [_until(side(task, seed), task.accuracy) for side in (_ours, _theirs)] for seed in _SEEDS
    ]
    (ours, rounds), (theirs, their_rounds) = np.median(runs, axis=0)
    updates = task.epochs * math.ceil(len(task.rounds[0][0]) / task.batch_size)
    note = (
        f"{rounds * updates:.0f} updates against {their_rounds * updates:.0f}; "
        f"compiling adds {duration(first - ours / rounds)}"
    )
    return Result(f"time to {task.accuracy:.0%}, {task.name}", "PyTorch", ours, theirs, 2, 4, note)


def results() -> Iterator[Result]:
    if not (folder := os.environ.get("DALANG_DATA")):
        print(
            "the times to an accuracy are left out, since DALANG_DATA is not set", file=sys.stderr
        )
        return
    for make in _mnist, _motions, _text:
        yield _compared(make(Path(folder)))
