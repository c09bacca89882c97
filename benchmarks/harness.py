"""What every suite shares.

A suite is a module with `FEATURES` (see `comparison`), `results() -> Iterator[Result]`, or both.
"""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dalang

SCRIPTS = Path(__file__).with_name("scripts")
DA = (str(Path(sys.executable).with_name("da")),)

AS_FAST_AS_HALF = 0.5
"""What a feature must reach if it has no target of its own."""

_MOST_GROWTH = 20  # at ten times the size; leaving the processor's cache alone can double a time
_UNSEEN_BYTES = 16e6  # an allocator may serve this much from what it has kept


@dataclass(frozen=True)
class Growth:
    """The same workload at a second size, ten times smaller or larger."""

    size: int
    ratio: float
    """The slower of Dalang's two interfaces against the peer, at that size."""
    time: float
    """The larger input's time over the smaller's."""
    memory: tuple[float, float] | None
    """The most bytes that the smaller and the larger added to the process."""

    @property
    def outgrows_its_job(self) -> bool:
        small, large = self.memory or (0, 0)
        return max(self.time, large / max(small, _UNSEEN_BYTES)) > _MOST_GROWTH


@dataclass(frozen=True)
class Result:
    """One workload's seconds on both sides.

    The targets are speed ratios, the peer's time over Dalang's: "at most twice its time" is 0.5.
    """

    workload: str
    peer: str
    seconds: float
    peer_seconds: float
    must_reach: float | None = None
    aim: float | None = None
    note: str = ""
    """Such as the first call's time, or the loss that each side reached."""
    python_seconds: float | None = None
    """The same work through the Python interface; `seconds` is that of a script."""
    growth: Growth | None = None

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds

    @property
    def python_ratio(self) -> float | None:
        return self.python_seconds and self.peer_seconds / self.python_seconds

    def misses(self, ratio: float | None) -> bool:
        return bool(ratio is not None and ratio < (self.must_reach or 0))

    @property
    def falls_short(self) -> bool:
        return self.scales_badly or self.misses(self.ratio) or self.misses(self.python_ratio)

    @property
    def scales_badly(self) -> bool:
        least = min(self.must_reach or 0, AS_FAST_AS_HALF)
        return bool(self.growth and (self.growth.outgrows_its_job or self.growth.ratio < least))


def engine_with(**variables: object) -> dalang.Engine:
    engine = dalang.Engine()
    for variable, value in variables.items():
        engine[variable] = value
    return engine


def value_of(code: str, **variables: object) -> Any:
    return engine_with(**variables).run(code)


def code_of(name: str) -> str:
    return (SCRIPTS / f"{name}.da").read_text(encoding="utf-8")


def script(name: str, **variables: object) -> Callable[[], Any]:
    """Runs scripts/NAME, with these variables set, and gives its last expression's value."""
    engine = engine_with(**variables)
    return lambda: engine.run_file(SCRIPTS / name)


def process(command: Sequence[str]) -> Callable[[], object]:
    return lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def side_by_side(
    ours: Callable[[], object], peer: Callable[[], object], turns: int = 7
) -> tuple[float, float]:
    """Each side's median seconds, after a warm-up."""
    ours(), peer()
    mine, theirs = in_turns([ours, peer], turns)
    return mine, theirs


def in_turns(sides: Sequence[Callable[[], object]], turns: int) -> list[float]:
    """Each side's median seconds. They take turns, so all meet the same noise."""
    timings = [[seconds(side) for side in sides] for _ in range(turns)]
    return [statistics.median(times) for times in zip(*timings, strict=True)]


def duration(elapsed: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if elapsed >= size:
            return (
                f"{elapsed / size:.3g} {unit}"
                if elapsed / size < 999.5
                else f"{elapsed / size:.0f} {unit}"
            )
    return f"{elapsed * 1e9:.0f} ns"
