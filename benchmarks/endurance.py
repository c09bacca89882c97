"""The Learner's slow checks: kills, and five million samples. A check that fails raises."""

import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import dalang
from benchmarks.harness import DA, SCRIPTS, Result

_KILLS = 50
_SAMPLES, _PARTS = 5_000_000, 10
_MOST_GROWTH_MB = 5
_SECONDS_EACH = 90  # what the suite expects to spend on a check; no target


def _require(holds: bool, fault: str) -> None:
    if not holds:
        raise AssertionError(fault)


def _kills(folder: Path) -> Result:
    path, steps, started = folder / "net.safetensors", 0, time.perf_counter()
    command = [*DA, str(SCRIPTS / "learner_resume.da"), str(path)]
    chance = random.Random(0)
    for _ in range(_KILLS):
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            assert process.stdout is not None
            resumed = process.stdout.readline()
            time.sleep(chance.uniform(0, 0.3))
            process.kill()
        _require(int(resumed) == steps, f"it resumed from step {int(resumed)}, not {steps}")
        saved = int(dalang.load_model(path).steps)
        _require(saved >= steps, f"the checkpoint went back from step {steps} to {saved}")
        steps = saved
    _require(steps > 0, "nothing was learned")
    torn = len(list(folder.glob(".*.part")))
    note = f"the checkpoint always loaded; {torn} kills fell inside a save; {steps} steps in all"
    elapsed = time.perf_counter() - started
    return Result(f"Learner, killed {_KILLS} times", "expected", elapsed, _SECONDS_EACH, note=note)


def _peak_mb() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e3)


def _long_run(folder: Path) -> Result:
    X = np.random.default_rng(0).normal(size=(10_000, 16))
    y = X[:, 0] - X[:, 1]
    X[::199, 3], y[50::199] = 1e6, np.nan
    engine = dalang.Engine()
    engine["X"], engine["y"], engine["count"] = X, y, _SAMPLES // _PARTS
    engine["path"] = str(folder / "long.safetensors")
    engine.run("net = mlp_regressor(16, [32], seed = 1).compile(replay = 1)")
    engine.run("learner = start_learner(net, checkpoint = path, checkpoint_every = 1)")
    peaks, started = [], time.perf_counter()
    for _ in range(_PARTS):
        status = engine.run_file(SCRIPTS / "learner_flood.da")
        accounted = sum(status[count] for count in ("learned", "queued", "dropped", "rejected"))
        _require(accounted == status["submitted"], f"the counts do not add up: {status}")
        peaks.append(_peak_mb())
    steps = engine.run("learner.stop().steps")
    note = f"peak memory {peaks[0]:.1f} MB after a tenth, {peaks[-1]:.1f} MB at the end"
    _require(peaks[-1] - peaks[0] < _MOST_GROWTH_MB, note)
    note += f"; {steps:.0f} learned, {_SAMPLES - steps:.0f} corrupted ones rejected"
    elapsed = time.perf_counter() - started
    return Result("Learner, 5 million samples", "expected", elapsed, _SECONDS_EACH, note=note)


def results() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        yield _long_run(Path(folder))
        yield _kills(Path(folder))
