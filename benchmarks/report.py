"""Prints each workload's ratio beside its target, as one Markdown table for each suite."""

import argparse
import importlib
import itertools
import multiprocessing
import pkgutil
import sys
import time

import benchmarks
from benchmarks.comparison import compare
from benchmarks.harness import Growth, Result, duration

_SHARED = ("__main__", "comparison", "harness", "problems", "pytorch", "report")
SUITES = [
    m.name
    for m in pkgutil.iter_modules(benchmarks.__path__)
    if m.name not in _SHARED and not m.ispkg
]


def _times(ratio: float | None, short: bool = False) -> str:
    return "" if ratio is None else f"{float(f'{ratio:.3g}'):g}×" + " **short**" * short


def _growth(growth: Growth, short: bool) -> str:
    text = f"{_times(growth.ratio)} at {growth.size:,}; time × {growth.time:.1f}"
    if growth.memory:
        text += "; {:.0f} → {:.0f} MB".format(*(size / 1e6 for size in growth.memory))
    return text + " **short**" * short


def _cells(result: Result) -> dict[str, str]:
    return {
        "workload": result.workload,
        "Dalang": duration(result.seconds),
        "peer": f"{result.peer} {duration(result.peer_seconds)}",
        "ratio": _times(result.ratio, result.misses(result.ratio)),
        "from Python": _times(result.python_ratio, result.misses(result.python_ratio)),
        "must reach": _times(result.must_reach),
        "aim": _times(result.aim),
        "second size": _growth(result.growth, result.scales_badly) if result.growth else "",
        "notes": result.note,
    }


def _print_table(suite: str, results: list[Result]) -> None:
    rows = list(map(_cells, results))
    columns = [column for column in rows[0] if any(row[column] for row in rows)]
    print(f"\nSuite `{suite}`.\n")
    for cells in (columns, ["---"] * len(columns), *([row[c] for c in columns] for row in rows)):
        print(f"| {' | '.join(cells)} |", flush=True)


def _run_suite(name: str, word: str | None) -> None:
    start, suite = time.perf_counter(), importlib.import_module(f"benchmarks.{name}")
    if "jax" in sys.modules:
        raise AssertionError(f"{name} imports JAX, so Dalang cannot set it up as it does for users")
    features = [f for f in getattr(suite, "FEATURES", ()) if (word or "") in f.workload]
    others = suite.results() if hasattr(suite, "results") and not word else ()
    results: list[Result] = []
    try:
        for result in itertools.chain(map(compare, features), others):
            results.append(result)
    finally:
        if results:
            _print_table(name, results)
            print(f"{name} took {duration(time.perf_counter() - start)}", file=sys.stderr)
    sys.exit(any(result.falls_short for result in results))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)}")
    parser.add_argument("-k", metavar="WORD", help="only the features whose names hold this")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"there is no suite {', '.join(unknown)}")
    status = 0
    for name in arguments.suites or SUITES:
        # A process each, so that one suite's imports and threads do not slow the next.
        spawn = multiprocessing.get_context("spawn")
        suite = spawn.Process(target=_run_suite, args=(name, arguments.k))
        suite.start()
        suite.join()
        status |= bool(suite.exitcode)
    return status
