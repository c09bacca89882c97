"""What every suite shares.

A suite is a module with `FEATURES` (see `comparison`), `results() -> Iterator[Result]`, or both.
"""

import statistics
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dalang

SCRIPTS = Path(__file__).with_name("scripts")
DA = (str(Path(sys.executable).with_name("da")),)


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
    timed: bool = True
    """If not, the two figures are errors, of which less is better too."""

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
        return self.misses(self.ratio) or self.misses(self.python_ratio)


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


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def in_turns(
    sides: Sequence[Callable[[], object]], turns: int, timed: Callable[..., float] = seconds
) -> list[float]:
    """Each side's median seconds. They take turns, so all meet the same noise."""
    timings = [[timed(side) for side in sides] for _ in range(turns)]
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
