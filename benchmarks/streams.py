"""`prequential` beside a PyTorch loop, and the Learner beside its latency budget."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

import dalang
from benchmarks.harness import Result, duration, script, seconds, side_by_side
from benchmarks.networks import TorchNetwork, model_of, problem

_SIZES = [16, 32, 1]
_BUDGET = 1e-3


def _prequential() -> Result:
    X, y = problem(_SIZES, 10_000)
    engine = dalang.Engine()
    engine["X"], engine["y"], engine["net"] = X, y, (start := model_of(_SIZES, scale=True))
    torch.set_num_threads(1)

    def ours() -> float:
        return float(engine.run("net.prequential(X, y).mae"))

    def pytorch() -> float:
        peer, errors = TorchNetwork(start, X, y), 0.0
        for x, target in zip(peer.X[:, None], peer.y[:, None], strict=True):
            peer.optimizer.zero_grad()
            out = peer.net(x)  # one pass gives both the prediction and the gradient
            errors += abs(out.item() - target.item())
            peer.loss(out, target).backward()
            peer.optimizer.step()
        return errors / len(X)

    note = f"first call {duration(seconds(ours))}; MAE {ours():.2f} against {pytorch():.2f}"
    mine, theirs = (total / len(X) for total in side_by_side(ours, pytorch, turns=3))
    name = "`prequential`, 16-32-1, running scaling, per sample"
    return Result(name, "PyTorch loop", mine, theirs, 50, 100, note)


def _latencies(folder: Path) -> Iterator[Result]:
    X, y = problem(_SIZES, 1000)
    plain = model_of(_SIZES, scale=True)
    engine = dalang.Engine()
    engine["net"] = plain
    replaying = engine.run("net.compile(replay = 128)")  # slow enough to fall behind
    for name, net, calls, period, extra, saves in (
        ("paced at 1 kHz", plain, 3000, 1e-3, 0, False),
        ("paced at 1 kHz, 10 checkpoints a second", plain, 3000, 1e-3, 0, True),
        ("flat out", plain, 50_000, 0, 0, False),
        ("flat out with a backlog", replaying, 20_000, 0, 10, False),
        ("flat out with a backlog, 10 checkpoints a second", replaying, 20_000, 0, 10, True),
    ):
        checkpoint = str(folder / f"{extra}.safetensors") if saves else None
        settings = {"calls": calls, "period": period, "extra": extra, "checkpoint": checkpoint}
        found = script("learner_latency.da", net=net, X=X, y=y, **settings)()
        counts = ", ".join(
            f"{found['status'][k]:.0f} {k}" for k in ("learned", "queued", "dropped")
        )
        if extra and not found["status"]["dropped"]:
            raise AssertionError(f"{name}: the queue never filled")
        for call in ("submit", "predict_one"):
            median, p99 = np.percentile(found[call], [50, 99])
            note = f"median {duration(median)}; {counts}"
            yield Result(f"`{call}` p99, 16-32-1, {name}", "budget", p99, _BUDGET, 1, 10, note)


def results() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        yield from _latencies(Path(folder))
    yield _prequential()
