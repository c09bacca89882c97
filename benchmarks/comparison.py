"""Timing a feature from a script, from Python and in its peer."""

import contextlib
import functools
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.harness import Result, engine_with, in_turns, seconds, value_of

Peers = Callable[..., Iterable[tuple[str, Callable[[], Any]]]]
"""From the variables, each way that a peer can do the work, with the peer's name."""

_SECONDS_EACH = 3  # for as many turns as fit
_FEWEST_TURNS, _MOST_TURNS = 5, 31
_SETTLING, _LONG = 0.02, 0.2  # seconds


@dataclass(frozen=True)
class Feature:
    workload: str
    given: Callable[[], dict[str, Any]]
    """Makes the variables. Any files go in the current folder, which is a scratch one."""
    code: str
    """A script that sets `result`."""
    peers: Peers
    must_reach: float | None
    aim: float | None
    python: Callable[..., Any] | None = None
    """The same with a Model's methods. Without it, Python calls the script as a function."""
    checked: str = "result"
    """What must agree with the peer's result. It is not timed."""
    tolerance: float = 1e-9
    """As a share of the largest number that is compared."""


def peer(name: str, work: Callable[..., Any]) -> Peers:
    """A peer that has one way, and takes the variables as they are."""
    return lambda **given: [(name, functools.partial(work, **given))]


def compare(feature: Feature) -> Result:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        return _timed(feature, feature.given())


def _timed(feature: Feature, given: dict[str, Any]) -> Result:
    engine, names = engine_with(**given), ", ".join(given)
    # As functions, so that compiling the script is no more timed than compiling the peer is.
    engine.run(f"function work({names})\n{feature.code}\nreturn result\nend")
    engine.run(f"function keep_result()\nglobal result\nresult = work({names})\nend")
    from_script = engine["keep_result"]
    from_python = functools.partial(feature.python or engine["work"], **given)
    ways = list(feature.peers(**given))
    expected = ways[0][1]()
    _require_agreement(feature, value_of(feature.checked, result=from_python()), expected)
    from_script()
    _require_agreement(feature, engine.run(feature.checked), expected)
    # Twice each, since a way that is timed cold could lose to a slower one.
    times = [min(_settled_seconds(work), seconds(work)) for _, work in ways]
    name, fastest = ways[times.index(min(times))]
    a_turn = min(times) + 2 * seconds(from_script)
    turns = min(max(int(_SECONDS_EACH / a_turn), _FEWEST_TURNS), _MOST_TURNS)
    sides = [from_script, from_python, fastest]
    script_seconds, python_seconds, theirs = in_turns(sides, turns, _settled_seconds)
    targets = feature.must_reach, feature.aim
    return Result(feature.workload, name, script_seconds, theirs, *targets, "", python_seconds)


def _settled_seconds(work: Callable[[], object]) -> float:
    """A peer's threads hold a core for some ms after its work, so short work first runs untimed."""
    untimed = first = seconds(work)
    if first > _LONG:
        return first
    while untimed < _SETTLING:
        untimed += seconds(work)
    return seconds(work)


def _require_agreement(feature: Feature, found: Any, expected: Any) -> None:
    ours, theirs = np.asarray(found, float), np.asarray(expected, float)
    margin = feature.tolerance * np.abs(theirs).max()
    agree = ours.shape == theirs.shape and np.allclose(ours, theirs, 0, margin)
    if not agree:
        raise AssertionError(f"{feature.workload}: {found!s:.200} is not {expected!s:.200}")
