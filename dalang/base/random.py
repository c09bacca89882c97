"""SplitMix64: a seed gives the same numbers on every machine and library version."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

_GOLDEN_GAMMA = 0x9E3779B97F4A7C15
_MASK = 2**64 - 1
_MIXERS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))
_SMALLEST_UNIFORM = 1e-12  # keeps the logarithm in a normal draw finite
_BLOCK = 1 << 14  # draws made at a time, so that the mixing stays in the processor's cache


class Draws(Protocol):
    def uniform(self, *shape: int) -> Any: ...

    def normal(self, *shape: int) -> Any: ...


LAYER_DRAWS: ContextVar[Draws | None] = ContextVar("layer_draws", default=None)
"""What a script's function draws from, while it is traced as a layer in training."""


@contextmanager
def drawing_from(draws: Draws | None) -> Iterator[None]:
    outside = LAYER_DRAWS.set(draws)
    try:
        yield
    finally:
        LAYER_DRAWS.reset(outside)


class Generator:
    """Draw k mixes `seed + (k + 2) * gamma`, so any run of draws is computed at once."""

    def __init__(self, seed: int | None = None) -> None:
        self.reseed(int.from_bytes(os.urandom(8)) if seed is None else seed)

    def reseed(self, seed: int) -> None:
        self._state = (seed + _GOLDEN_GAMMA) & _MASK

    def bits(self, count: int) -> NDArray[np.uint64]:
        """The next `count` draws, as 64 random bits each."""
        bits: NDArray[np.uint64] = self._draw(np.arange(1, count + 1, dtype=np.uint64), count)
        return bits

    def _draw(self, mixed: Any, count: int) -> Any:
        """Turn 1 … count, as an array or one int, into the bits of those draws."""
        mixed *= _GOLDEN_GAMMA
        mixed += self._state
        self._state = (self._state + count * _GOLDEN_GAMMA) & _MASK
        for shift, multiplier in _MIXERS:
            if type(mixed) is int:  # an array wraps round by itself
                mixed &= _MASK
            mixed ^= mixed >> shift
            mixed *= multiplier
        if type(mixed) is int:
            mixed &= _MASK
        mixed ^= mixed >> 31
        return mixed

    def uniform(self, *shape: int) -> NDArray[np.float64] | Any:
        """Numbers from 0 up to but not including 1, filled row by row; a float if no shape."""
        if not shape:
            return (self._draw(1, 1) >> 11) * 2.0**-53
        drawn = np.empty(shape)
        for block in _blocks(drawn):
            top = (self.bits(block.size) >> 11).view(np.int64)  # signed ones convert faster
            np.multiply(top, 2.0**-53, out=block)
        return drawn

    def normal(self, *shape: int) -> NDArray[np.float64] | Any:
        """Standard normal numbers, each from two uniforms."""
        if not shape:
            return _box_muller(self.uniform(), self.uniform())
        drawn = np.empty(shape)
        for block in _blocks(drawn):
            block[:] = _box_muller(*self.uniform(block.size, 2).T)
        return drawn

    def permutation(self, count: int) -> NDArray[np.intp]:
        """0 … count − 1 in a random order."""
        # A stream of its own, or this would be the order that sorts `uniform` of the same seed.
        # One generator never repeats its bits, so there are no ties for a sort to break.
        return np.argsort(Generator(int(self.bits(1)[0])).bits(count))


def _box_muller(u: Any, v: Any) -> Any:
    half = np.tan(math.pi * v)  # for cos(2 pi v): NumPy vectorises the tangent, but not the cosine
    return np.sqrt(-2 * np.log(np.maximum(u, _SMALLEST_UNIFORM))) * (2 / (1 + half * half) - 1)


def _blocks(array: NDArray[np.float64]) -> list[NDArray[np.float64]]:
    flat = array.reshape(-1)
    return [flat[start : start + _BLOCK] for start in range(0, flat.size, _BLOCK)]
