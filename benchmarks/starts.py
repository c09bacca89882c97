"""Whole processes: the command, the REPL, and each model's first `fit`, which compiles it."""

import contextlib
import math
import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from unittest import mock

import numpy as np
import pexpect

from benchmarks import problems
from benchmarks.harness import (
    AS_FAST_AS_HALF,
    DA,
    SCRIPTS,
    Result,
    duration,
    process,
    seconds,
    side_by_side,
)

_MODELS = (
    problems.SMALL,
    problems.BATCH_NORM,
    problems.CUSTOM,
    problems.CNN,
    problems.RESNET,
    problems.LSTM,
    problems.GRU,
    problems.TRANSFORMER,
)


@contextlib.contextmanager
def _new_user() -> Iterator[Path]:
    """A folder that stands in for the user's caches and histories, which start out empty."""
    with tempfile.TemporaryDirectory() as folder:
        names = ("DALANG_CACHE", "XDG_STATE_HOME", "IPYTHONDIR")
        with mock.patch.dict(os.environ, dict.fromkeys(names, folder)):
            yield Path(folder)


def _first_answer(*command: str) -> None:
    with pexpect.spawn(command[0], [*command[1:]], env={**os.environ, "TERM": "xterm"}) as terminal:
        terminal.delaybeforesend = None
        terminal.ptyproc.delayafterclose = terminal.ptyproc.delayafterterminate = 0.002
        terminal.expect_exact("\x1b[6n")  # the editor asks where the cursor is
        terminal.send("\x1b[1;1R1234 * 2\r")
        terminal.expect_exact("2468")


def _printed(command: Sequence[str]) -> tuple[float, float]:
    """A process's seconds, and the number that it prints."""
    start = time.perf_counter()
    output = subprocess.check_output(command, cwd=SCRIPTS.parent.parent)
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
    theirs, expected = _printed(peer)
    (cold, cold_loss), (warm, warm_loss) = _printed(ours), _printed(ours)
    for loss in (cold_loss, warm_loss):
        if not math.isclose(loss, expected, rel_tol=0.25):
            raise AssertionError(f"{problem.name}: loss {loss:.3g} against {expected:.3g}")
    workload = f"first `fit`, {problem.name}, empty cache"
    note = f"with a warm cache {duration(warm)}"
    return Result(workload, "PyTorch", cold, theirs, AS_FAST_AS_HALF, aim=2, note=note)


def results() -> Iterator[Result]:
    with _new_user():
        start = process([*DA, "-e", "print(1)"]), process([sys.executable, "-c", "import numpy"])
        yield Result('`da -e "print(1)"`', "`import numpy`", *side_by_side(*start, 15), 0.5, aim=1)
        ipython = (sys.executable, "-m", "IPython")
        times = side_by_side(lambda: _first_answer(*DA), lambda: _first_answer(*ipython), 3)
        yield Result("the REPL, to its first answer", "IPython", *times, AS_FAST_AS_HALF)
    with _new_user():
        ours = process([*DA, str(SCRIPTS / "xor.da")])
        note = f"with an empty cache {duration(seconds(ours))}"
        times = side_by_side(ours, process([sys.executable, str(SCRIPTS / "xor_torch.py")]), 3)
        yield Result("XOR", "PyTorch", *times, must_reach=2, aim=4, note=note)
    for problem in _MODELS:
        with _new_user() as folder:
            yield _first_fit(problem, folder)
