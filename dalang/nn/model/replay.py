"""Replay: the latest samples of a stream, from which each update draws some more to train on."""

import functools
import math
import threading
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.base.random import Generator
from dalang.base.wording import sizes
from dalang.nn.layers.core import marker

Rows: TypeAlias = NDArray[np.float32]
"""A sample a row: its inputs and then its targets, flat and less their origins."""
Shapes: TypeAlias = tuple[tuple[int, ...], ...]
"""The sizes of one sample's inputs, and then of its targets."""

_DRAWS_A_BLOCK = 4096
MOST_DRAWS = 10_000  # each is a row of every update's batch
_LEAST_ROOM = 16
_CLAIM = threading.Lock()


class _Log:
    """Rows that are only ever added to, so that a whole line of models can share them."""

    def __init__(self, first: Rows) -> None:
        self.rows = np.empty((max(_LEAST_ROOM, 2 * len(first)), first.shape[1]), np.float32)
        self.rows[: len(first)] = first
        self.filled = len(first)

    def add(self, rows: Rows, after: int) -> bool:
        """False if there is no room, or if another model has already gone on from there."""
        with _CLAIM:
            if after != self.filled or after + len(rows) > len(self.rows):
                return False
            self.filled += len(rows)
        self.rows[after : after + len(rows)] = rows
        return True


@dataclass(frozen=True, eq=False, slots=True)
class Replay:
    """It never changes. `after` gives the next one, in constant time on average."""

    draws: int
    memory: int
    seen: int = 0
    shapes: Shapes = ()
    origin: NDArray[np.float64] = field(default_factory=lambda: np.zeros(0))
    """What has been subtracted from each row."""
    _log: _Log = field(default_factory=lambda: _Log(np.zeros((0, 0), np.float32)))
    _stop: int = 0

    @property
    def rows(self) -> Rows:
        """Those that it remembers, oldest first."""
        return self._log.rows[max(0, self._stop - self.memory) : self._stop]

    def emptied(self) -> "Replay":
        return Replay(self.draws, self.memory, self.seen)

    def resized(self, draws: int, memory: int) -> "Replay":
        if draws > MOST_DRAWS:
            raise DalangError(
                f"`replay` must be at most {MOST_DRAWS}, but it is {draws}",
                "it counts the samples drawn for each update; to remember more, raise `memory`",
            )
        _check_room(draws, memory, max(1, self.origin.size))
        return holding(draws, memory, self.seen, self.shapes, self.origin, self.rows)

    def taking(self, shapes: Shapes, origin: NDArray[np.float64]) -> "Replay":
        """The memory, ready for samples of these shapes that have this origin subtracted."""
        if shapes == self.shapes and np.array_equal(origin, self.origin):
            return self
        if not self._stop:
            _check_room(self.draws, self.memory, origin.size)
            rows = np.zeros((0, origin.size), np.float32)
        elif shapes == self.shapes:  # the origin has moved
            rows = (self.rows + (self.origin - origin)).astype(np.float32)
        else:
            changes = [x for x in zip(self.shapes, shapes, strict=True) if x[0] != x[1]]
            if all(0 in old for old, _ in changes):
                return self._widened(shapes).taking(shapes, origin)
            old, new = next(x for x in changes if 0 not in x[0])
            raise DalangError(
                f"replay needs samples of one size, but this one has {sizes(new) or 1} "
                f"and those in the memory have {sizes(old) or 1}",
                "pad the samples to one size, or turn replay off with compile(replay = 0)",
            )
        return holding(self.draws, self.memory, self.seen, shapes, origin, rows)

    def _widened(self, shapes: Shapes) -> "Replay":
        """The memory with room for inputs that its samples lacked, now that they have a size."""
        pairs = zip(self.shapes, shapes, strict=True)
        held = np.concatenate([np.full(math.prod(new), old == new) for old, new in pairs])
        _check_room(self.draws, self.memory, held.size)
        rows, origin = marker.blank((len(self.rows), held.size)), np.zeros(held.size)
        rows[:, held], origin[held] = self.rows, self.origin
        return holding(self.draws, self.memory, self.seen, shapes, origin, rows)

    def batch(self, row: Rows) -> Rows:
        """The next sample, followed by draws from the memory that it is about to join."""
        kept = min(self._stop, self.memory - 1)
        back = (_chances(self.seen, 1, self.draws)[0] * (kept + 1)).astype(np.intp)
        batch = np.empty((1 + self.draws, row.size), np.float32)
        self._log.rows.take(self._stop - back, axis=0, out=batch[1:], mode="clip")
        batch[0] = row
        if not back.all():
            batch[1:][back == 0] = row
        return batch

    def batches(self, rows: Rows, out: Rows) -> None:
        """Write into `out` the `batch` that each of the next samples will have in its turn."""
        turns = np.arange(len(rows))[:, None]
        kept = np.minimum(self._stop + turns, self.memory - 1)
        chosen = turns - (_chances(self.seen, len(rows), self.draws) * (kept + 1)).astype(np.intp)
        out[:, 0] = rows
        out[:, 1:] = self._log.rows.take(self._stop + chosen, axis=0, mode="clip")
        out[:, 1:][chosen >= 0] = rows[chosen[chosen >= 0]]

    def after(self, rows: Rows) -> "Replay":
        log, stop = self._log, self._stop + len(rows)
        if not log.add(rows, after=self._stop):
            log = _Log(np.concatenate([self.rows, rows])[-self.memory :])
            stop = log.filled
        seen = self.seen + len(rows)
        return Replay(self.draws, self.memory, seen, self.shapes, self.origin, log, stop)


def holding(
    draws: int, memory: int, seen: int, shapes: Shapes, origin: NDArray[np.float64], rows: Rows
) -> Replay:
    """The Replay that remembers the last of these rows."""
    log = _Log(rows[-memory:])
    return Replay(draws, memory, seen, shapes, origin, log, log.filled)


def _check_room(draws: int, memory: int, width: int) -> None:
    check_fits((2 * memory + draws, width), "the replay memory", 4)


def _chances(first: int, count: int, draws: int) -> NDArray[np.float64]:
    """Uniform numbers for each of `count` samples. They depend only on its place in the stream."""
    length = max(1, _DRAWS_A_BLOCK // draws)
    number, start = divmod(first, length)
    chances = _block(number, length, draws)
    if start + count > length:
        later = range(number + 1, (first + count - 1) // length + 1)
        chances = np.concatenate([chances, *(_block(n, length, draws) for n in later)])
    return chances[start : start + count]


@functools.lru_cache(maxsize=8)
def _block(number: int, length: int, draws: int) -> NDArray[np.float64]:
    return Generator(number).uniform(length, draws)
