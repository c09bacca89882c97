"""What every suite shares. A suite is a module here with `results() -> Iterator[Result]`."""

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

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds

    @property
    def falls_short(self) -> bool:
        return self.must_reach is not None and self.ratio < self.must_reach


def script(name: str, **variables: object) -> Callable[[], Any]:
    """Runs scripts/NAME, with these variables set, and gives its last expression's value."""
    engine = dalang.Engine()
    for variable, value in variables.items():
        engine[variable] = value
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
    """Each side's median seconds, after a warm-up. They take turns, so both meet the same noise."""
    timings = [(seconds(ours), seconds(peer)) for _ in range(turns + 1)][1:]
    return statistics.median(a for a, _ in timings), statistics.median(b for _, b in timings)


def duration(elapsed: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if elapsed >= size:
            return (
                f"{elapsed / size:.3g} {unit}"
                if elapsed / size < 999.5
                else f"{elapsed / size:.0f} {unit}"
            )
    return f"{elapsed * 1e9:.0f} ns"
