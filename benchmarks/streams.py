"""The Learner beside its latency budget, while it writes 10 checkpoints a second."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import problems
from benchmarks.harness import Result, duration, script, value_of

_BUDGET = 1e-3


def _latencies(folder: Path) -> Iterator[Result]:
    plain, X, y = problems.dense(16, 32, 1).given(1000).values()
    replaying = value_of("net.compile(replay = 128)", net=plain)  # slow enough to fall behind
    for name, net, calls, period, extra in (
        ("paced at 1 kHz", plain, 3000, 1e-3, 0),
        ("flat out with a backlog", replaying, 20_000, 0, 10),
    ):
        checkpoint = str(folder / f"{extra}.safetensors")
        settings = {"calls": calls, "period": period, "extra": extra, "checkpoint": checkpoint}
        found = script("learner_latency.da", net=net, X=X, y=y, **settings)()
        if extra and not found["status"]["dropped"]:
            raise AssertionError(f"{name}: the queue never filled")
        yield from _percentiles(found, f"16-32-1, {name}")
    yield from _percentiles(script("learner_growth.da", period=1e-3)(), "a stream model that grows")


def _percentiles(found: Any, name: str) -> Iterator[Result]:
    counts = ", ".join(f"{found['status'][k]:.0f} {k}" for k in ("learned", "queued", "dropped"))
    for call in ("submit", "predict_one"):
        median, p99, longest = np.percentile(found[call], [50, 99, 100])
        note = f"median {duration(median)}, longest {duration(longest)}; {counts}"
        yield Result(f"`{call}` p99, {name}", "budget", p99, _BUDGET, 1, 10, note)


def results() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        yield from _latencies(Path(folder))
