"""Prints each workload's ratio beside its target, as a Markdown table."""

import argparse
import importlib
import multiprocessing
import pkgutil
import sys

import benchmarks
from benchmarks.harness import Result, duration

SUITES = [
    m.name
    for m in pkgutil.iter_modules(benchmarks.__path__)
    if m.name not in ("__main__", "harness", "report") and not m.ispkg
]
COLUMNS = ("workload", "Dalang", "peer", "ratio", "must reach", "aim", "notes")


def _row(result: Result) -> tuple[str, ...]:
    targets = (f"{target:.3g}×" if target else "" for target in (result.must_reach, result.aim))
    ratio = f"{result.ratio:.3g}×" + (" **short**" if result.falls_short else "")
    peer = f"{result.peer} {duration(result.peer_seconds)}"
    return (result.workload, duration(result.seconds), peer, ratio, *targets, result.note)


def _print(cells: tuple[str, ...]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def _run_suite(name: str) -> None:
    short = False
    for result in importlib.import_module(f"benchmarks.{name}").results():
        _print(_row(result))
        short |= result.falls_short
    sys.exit(int(short))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)}")
    names = parser.parse_args().suites or SUITES
    if unknown := set(names) - set(SUITES):
        parser.error(f"there is no suite {', '.join(unknown)}")
    _print(COLUMNS)
    _print(("---",) * len(COLUMNS))
    status = 0
    for name in names:
        # A process each, so that one suite's imports and threads do not slow the next.
        suite = multiprocessing.get_context("spawn").Process(target=_run_suite, args=(name,))
        suite.start()
        suite.join()
        status |= bool(suite.exitcode)
    return status
