"""Prints each workload's ratio beside its target. docs/performance.md quotes them."""

import argparse
import importlib
import itertools
import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Iterable

from benchmarks.comparison import compare
from benchmarks.harness import Result, duration

SUITES = (
    "training",
    "samples",
    "steps",
    "streams",
    "series",
    "predicting",
    "pictures",
    "tables",
    "table_models",
    "large_data",
    "time_to_accuracy",
    "starts",
    "language",
    "serving",
    "endurance",
)
_COLUMNS = ("workload", "Dalang", "peer", "ratio", "from Python", "must reach", "aim", "notes")


def _times(ratio: float | None, short: bool = False) -> str:
    return "" if ratio is None else f"{float(f'{ratio:.3g}'):g}×" + " **short**" * short


def _cells(result: Result) -> list[str]:
    figure = duration if result.timed else "{:.3g}".format
    return [
        result.workload,
        figure(result.seconds),
        f"{result.peer} {figure(result.peer_seconds)}",
        _times(result.ratio, result.misses(result.ratio)),
        _times(result.python_ratio, result.misses(result.python_ratio)),
        _times(result.must_reach),
        _times(result.aim),
        result.note,
    ]


def _print_row(cells: Iterable[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def _run_suite(name: str, word: str | None) -> None:
    start, suite = time.perf_counter(), importlib.import_module(f"benchmarks.{name}")
    if "jax" in sys.modules and "dalang.nn" not in sys.modules:
        raise AssertionError(f"{name} imports JAX, so Dalang cannot set it up as it does for users")
    features = [f for f in getattr(suite, "FEATURES", ()) if (word or "") in f.workload]
    others = suite.results() if hasattr(suite, "results") and not word else ()
    falls_short = False
    for result in itertools.chain(map(compare, features), others):
        _print_row(_cells(result))
        falls_short |= result.falls_short
    print(f"{name} took {duration(time.perf_counter() - start)}", file=sys.stderr)
    sys.exit(falls_short)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)}")
    parser.add_argument("-k", metavar="WORD", help="only the features whose names hold this")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"there is no suite {', '.join(unknown)}")
    _print_row(_COLUMNS)
    _print_row(["---"] * len(_COLUMNS))
    status = 0
    for name in arguments.suites or SUITES:
        # A process each, so that one suite's imports and threads do not slow the next.
        spawn = multiprocessing.get_context("spawn")
        suite = spawn.Process(target=_run_suite, args=(name, arguments.k))
        with tempfile.TemporaryDirectory() as empty:  # so that what must compile does
            os.environ["DALANG_CACHE"] = empty
            suite.start()
            suite.join()
        status |= bool(suite.exitcode)
    return status
