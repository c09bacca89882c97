"""Training from a file under a cap on memory, beside reading the file whole and training on that.

Each side is a process of its own, and compiles. The system may keep the files in its own cache.
"""

import contextlib
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import problems
from benchmarks.harness import DA, Result

_CAP = 1 << 30  # bytes, as `ulimit -d` sets them; JAX and Polars take about half
_TABLE_CAP = 3 << 29  # fit_table needs nearly all of the other, with a thread for each member
_BLOCK, _WIDE_BLOCKS, _TABLE_BLOCKS = 50_000, 20, 30


def _run(code: str, cap: str) -> list[float]:
    """The seconds that it takes to set `net`, and that model's last loss."""
    timed = f"began = clock(); {code}; print(clock() - began, net.loss_history[end])"
    limited = ["sh", "-c", f'ulimit -d {cap}; exec "$@"', "sh", *DA, "-e", timed]
    return [*map(float, subprocess.check_output(limited).split())]


def _compared(workload: str, file: str, from_disk: str, in_memory: str, cap: int = _CAP) -> Result:
    ours, loss = _run(from_disk, str(cap >> 10))
    theirs, their_loss = _run(in_memory, "unlimited")
    if abs(loss - their_loss) > 0.2 * their_loss:
        raise AssertionError(f"{workload}: the losses are {loss} and {their_loss}")
    size = Path(file).stat().st_size
    note = f"a file of {size / 1e9:.2g} GB, sorted by label, under a cap of {cap / 1e9:.2g} GB"
    return Result(workload, "in memory", ours, theirs, 0.7, note=note)


def _wide() -> Result:
    # No row comes twice, and the classes overlap, so the two losses are large enough to compare.
    random, count = np.random.default_rng(0), _BLOCK * _WIDE_BLOCKS
    patterns, y = random.normal(0, 0.1, (10, 784)).astype("f4"), np.arange(count) * 10 // count
    file = np.lib.format.open_memmap("X.npy", "w+", "f4", (count, 784))
    for start in range(0, count, _BLOCK):
        rows = slice(start, start + _BLOCK)
        file[rows] = patterns[y[rows]] + random.standard_normal((_BLOCK, 784), "f4")
    file.flush()
    np.save("y.npy", y)
    fit = f"net = {problems.WIDE.model}.fit({{}}, 3, 128, lr = cosine_decay(0.001))".format
    workload = f"`fit` from .npy, {count:,} × 784, {problems.WIDE.name}, 3 epochs"
    whole = 'read_npy("X.npy"), read_npy("y.npy")'
    return _compared(workload, "X.npy", fit('"X.npy", "y.npy"'), fit(whole))


def _tables() -> Iterator[Result]:
    X, y = problems.rows(count := _BLOCK * _TABLE_BLOCKS, 20)
    frame = pl.DataFrame(X.round(6)).with_columns(y=y).sort("y")
    frame.write_parquet("t.parquet")
    frame.write_csv("t.csv")
    dense = problems.dense(20, 128, 128, 10)
    fit = f"net = {dense.model}.fit({{}}, 5, 256, lr = cosine_decay(0.003))".format
    for kind in "parquet", "csv":
        whole = f't = read_{kind}("t.{kind}"); ' + fit('t.drop("y").to_matrix(), t.y')
        workload = f"`fit` from .{kind}, {count:,} × 20, {dense.name}, 5 epochs"
        yield _compared(workload, f"t.{kind}", fit(f'"t.{kind}", "y"'), whole)
    settings = 'task = "classify", members = 2, epochs = 3, validation = 0.05, seed = 1'
    fit = f'net = fit_table({{}}, "y", {settings})'.format
    workload = f"`fit_table` from .parquet, {count:,} × 20, 2 members, 3 epochs"
    whole = fit('read_parquet("t.parquet")')
    yield _compared(workload, "t.parquet", fit('"t.parquet"'), whole, _TABLE_CAP)


def results() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        yield _wide()
        yield from _tables()
