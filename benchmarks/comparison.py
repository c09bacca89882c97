"""Timing a feature from a script, from Python and in its peer, at two sizes."""

import contextlib
import ctypes
import functools
import platform
import re
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.harness import (
    AS_FAST_AS_HALF,
    Growth,
    Result,
    engine_with,
    in_turns,
    seconds,
    value_of,
)

Peers = Callable[..., Iterable[tuple[str, Callable[[], Any]]]]
"""From the variables, each way that a peer can do the work, with the peer's name."""

_SECONDS_A_SIZE = 1.5  # for as many turns as fit
_FEWEST_TURNS, _MOST_TURNS = 5, 31


@dataclass(frozen=True)
class Feature:
    workload: str
    """Its name, with `{}` where the size goes."""
    sizes: tuple[int, int]
    """The size that the targets are for, and one ten times smaller or larger."""
    given: Callable[[int], dict[str, Any]]
    """The variables for a size. Any files go in the current folder, which is a scratch one."""
    code: str
    """A script that sets `result`."""
    peers: Peers
    python: Callable[..., Any] | None = None
    """The same with a Model's methods. Without it, Python calls the script as a function."""
    checked: str = "result"
    peer_checked: Callable[[Any], Any] = lambda result: result
    """With `checked`, what the sides must agree on; neither is timed."""
    tolerance: float = 1e-9
    """As a share of the largest number that is compared."""
    must_reach: float = AS_FAST_AS_HALF
    aim: float | None = None


def peer(name: str, work: Callable[..., Any]) -> Peers:
    """A peer that has one way, and takes the variables as they are."""
    return lambda **given: [(name, functools.partial(work, **given))]


class _Timing(NamedTuple):
    peer: str
    script_seconds: float
    python_seconds: float
    peer_seconds: float
    memory: float | None


def compare(feature: Feature) -> Result:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        small, large = (_timed(feature, size) for size in sorted(feature.sizes))
    main, other = (small, large) if feature.sizes[0] < feature.sizes[1] else (large, small)
    growth = Growth(
        feature.sizes[1],
        other.peer_seconds / max(other.script_seconds, other.python_seconds),
        large.script_seconds / small.script_seconds,
        None if small.memory is None or large.memory is None else (small.memory, large.memory),
    )
    return Result(
        feature.workload.format(f"{feature.sizes[0]:,}"),
        main.peer,
        main.script_seconds,
        main.peer_seconds,
        feature.must_reach,
        feature.aim,
        python_seconds=main.python_seconds,
        growth=growth,
    )


def _timed(feature: Feature, size: int) -> _Timing:
    given = feature.given(size)
    engine, names = engine_with(**given), ", ".join(given)
    # As functions, so that compiling the script is no more timed than compiling the peer is.
    engine.run(f"function work({names})\n{feature.code}\nreturn result\nend")
    engine.run(f"function keep_result()\nglobal result\nresult = work({names})\nend")
    from_script = engine["keep_result"]
    from_python = functools.partial(feature.python or engine["work"], **given)
    ways = list(feature.peers(**given))
    expected = feature.peer_checked(ways[0][1]())
    _require_agreement(feature, value_of(feature.checked, result=from_python()), expected)
    memory = _added_memory(from_script)
    _require_agreement(feature, engine.run(feature.checked), expected)
    # Twice each, since a way that is timed cold could lose to a slower one.
    times = [min(seconds(work), seconds(work)) for _, work in ways]
    name, fastest = ways[times.index(min(times))]
    a_turn = min(times) + 2 * seconds(from_script)
    turns = min(max(int(_SECONDS_A_SIZE / a_turn), _FEWEST_TURNS), _MOST_TURNS)
    script_seconds, python_seconds, theirs = in_turns([from_script, from_python, fastest], turns)
    return _Timing(name, script_seconds, python_seconds, theirs, memory)


def _require_agreement(feature: Feature, found: Any, expected: Any) -> None:
    if isinstance(expected, str):
        agree = found == expected
    else:
        ours, theirs = np.asarray(found, float), np.asarray(expected, float)
        margin = feature.tolerance * np.nanmax(np.abs(theirs))
        agree = ours.shape == theirs.shape and np.allclose(ours, theirs, 0, margin, equal_nan=True)
    if not agree:
        raise AssertionError(f"{feature.workload}: {found!s:.200} is not {expected!s:.200}")


def _added_memory(work: Callable[[], object]) -> float | None:
    """How far resident memory rises during the work. Only Linux can forget an earlier peak."""
    if platform.libc_ver()[0] != "glibc":
        work()
        return None

    def resident(field: str) -> float:
        status = Path("/proc/self/status").read_text(encoding="ascii")
        return 1024 * float(re.findall(rf"{field}:\s*(\d+)", status)[0])

    ctypes.CDLL(None).malloc_trim(0)  # or freed memory would be used again unseen
    Path("/proc/self/clear_refs").write_text("5", encoding="ascii")
    before = resident("VmRSS")
    work()
    return max(resident("VmHWM") - before, 0)
