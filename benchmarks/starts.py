"""A first small `fit` as a whole process, which must load and compile everything."""

import math
import os
import pickle
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks import problems
from benchmarks.harness import DA, SCRIPTS, Result, duration

_TURNS = 3


def _printed(command: Sequence[str], cache: Path) -> tuple[float, float]:
    """A process's seconds, and the number that it prints."""
    start, variables = time.perf_counter(), {**os.environ, "DALANG_CACHE": str(cache)}
    output = subprocess.check_output(command, cwd=SCRIPTS.parent.parent, env=variables)
    return time.perf_counter() - start, float(output)


def _first_fit(problem: problems.Problem, folder: Path) -> Result:
    net, X, y = problem.given(64).values()
    np.save(folder / "X.npy", X)
    np.save(folder / "y.npy", y)
    (folder / "peer").write_bytes(pickle.dumps((problems.design_of(net), X, y)))
    data = "read_npy(script_args()[0]), read_npy(script_args()[1])"
    code = f"print({problem.model}.fit({data}, epochs = 1).loss_history[0])"
    ours = [*DA, "-e", code, str(folder / "X.npy"), str(folder / "y.npy")]
    peer = [sys.executable, "-m", "benchmarks.scripts.first_fit_torch", str(folder / "peer")]
    turns = []
    for turn in range(_TURNS):
        runs = (_printed(command, folder / f"cache{turn}") for command in (ours, ours, peer))
        times, (loss, _, expected) = zip(*runs, strict=True)
        if not math.isclose(loss, expected, rel_tol=0.25):
            raise AssertionError(f"{problem.name}: loss {loss:.3g} against {expected:.3g}")
        turns.append(times)
    cold, warm, theirs = map(statistics.median, zip(*turns, strict=True))
    workload = f"a first `fit` as a whole process, {problem.name}, empty cache"
    return Result(workload, "PyTorch", cold, theirs, 2, 4, f"with a warm cache {duration(warm)}")


def results() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        yield _first_fit(problems.SMALL, Path(folder))
