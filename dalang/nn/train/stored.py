"""Samples that are kept on disk, and come back in chunks that each span all of them.

In a cluster each process keeps its own, and a chunk is made of some from each.
"""

import copy
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from dalang.base.cluster import CLUSTER
from dalang.base.random import Generator
from dalang.base.scratch import Scratch
from dalang.base.splits import Rows
from dalang.nn.inputs.samples import Samples
from dalang.nn.layers.core import marker

CHUNK_VALUES = 1 << 21
_RUNS = 256  # stretches of the file that make a chunk: enough to mix, and each a long read
_GOLDEN = 0.6180339887498949  # any stretch of its multiples is spread evenly

Records = NDArray[np.void]
Item = TypeVar("Item")


class Shelf:
    """This process's samples as they are added. The first input is kept in the type `narrow`."""

    def __init__(self, like: Samples, narrow: DTypeLike) -> None:
        self.shapes, self.inputs, self.scratch = like.shapes, len(like.inputs), Scratch()
        fields = [("", float if at else narrow, shape) for at, shape in enumerate(like.shapes)]
        self.record = np.dtype(fields, align=True)
        self.names: Any = self.record.names

    def __len__(self) -> int:
        return self.scratch.size // self.record.itemsize

    def add(self, samples: Samples, rows: Rows) -> None:
        records = np.zeros(samples.size, self.record)
        for name, part in zip(self.names, (*samples.inputs, *samples.targets), strict=True):
            records[name] = part
        self.scratch.append(records.view(np.uint8).reshape(len(records), -1)[rows].ravel())


class Stored:
    """Some `rows` of a Shelf. `outputs` gives, by target, each label index's new one."""

    def __init__(self, shelf: Shelf, rows: range, outputs: dict[int, NDArray[np.float64]]) -> None:
        self._shelf, self._rows, self._outputs = shelf, rows, outputs
        counts = CLUSTER.everyones(len(rows).to_bytes(8))
        self._counts = np.array([*map(int.from_bytes, counts)])
        self.size = int(self._counts.sum())
        self.chunk_rows = max(1, CHUNK_VALUES // sum(map(math.prod, shelf.shapes)))

    def __iter__(self) -> Iterator[tuple[Samples, Rows]]:
        """All the samples once, in 64 bits. Each chunk is a fair sample of them."""
        return self.chunks(self.chunk_rows, [0], _widened)

    def chunks(
        self, size: int, seeds: Iterable[int | None], prepare: Callable[[Samples], Item]
    ) -> Iterator[Item]:
        """For each seed a pass, in chunks of `size` rows but for its last. None keeps the order.

        The next chunk is read and prepared while one is in use.
        """
        own = itertools.chain.from_iterable(self._own(size, seed) for seed in seeds)
        if CLUSTER.size == 1:
            return _ahead(map(prepare, map(self._samples, own)))
        return map(prepare, map(self._samples, map(self._joined, _ahead(own))))

    def divided_among(self, readers: int) -> "Stored":
        """The same samples, in chunks so small that this many readers hold no more than one."""
        divided = copy.copy(self)
        divided.chunk_rows = math.ceil(self.chunk_rows / readers)
        return divided

    def _own(self, size: int, seed: int | None) -> Iterator[Records]:
        """This process's part of each chunk."""
        rows, width = self._rows, self._shelf.record.itemsize
        run = size if seed is None else max(1, size // _RUNS)
        starts = np.arange(rows.start, rows.stop, run)
        if seed is not None:
            # Turned by a random angle, as well as shifted, other runs meet in each pass.
            turn, shift = Generator(seed).uniform(2)
            places = np.roll(np.arange(len(starts)), int(turn * len(starts)))
            starts = starts[np.argsort((places * _GOLDEN + shift) % 1)]
        waiting, left, run_left = map(int, starts), self._counts, range(0)
        while total := int(left.sum()):
            quotas = np.diff(left.cumsum() * min(size, total) // total, prepend=0)
            left, wanted, spans = left - quotas, int(quotas[CLUSTER.index]), []
            while wanted:
                run_left = run_left or range(start := next(waiting), min(start + run, rows.stop))
                taken, run_left = run_left[:wanted], run_left[wanted:]
                spans.append((taken.start * width, taken.stop * width))
                wanted -= len(taken)
            yield self._read(spans, int(quotas[CLUSTER.index]))

    def _read(self, spans: list[tuple[int, int]], count: int) -> Records:
        records = np.empty(count, self._shelf.record)
        self._shelf.scratch.read(spans, records.view(np.uint8))
        for index, outputs in self._outputs.items():
            y = records[self._shelf.names[self._shelf.inputs + index]]
            real = marker.is_real(y)
            y[real] = outputs[y[real].astype(np.intp)]
        return records

    def _joined(self, own: Records) -> Records:
        return np.frombuffer(b"".join(CLUSTER.everyones(own.tobytes())), own.dtype)

    def _samples(self, records: Records) -> Samples:
        parts: Any = tuple(records[name] for name in self._shelf.names)
        return Samples(parts[: self._shelf.inputs], parts[self._shelf.inputs :])


def _widened(samples: Samples) -> tuple[Samples, Rows]:
    sides = (tuple(np.array(part, float) for part in side) for side in samples)
    return Samples(*sides), np.arange(samples.size)


def _ahead(items: Iterator[Item]) -> Iterator[Item]:
    """The items, each of which another thread makes while the one before it is in use."""
    pool = ThreadPoolExecutor(1)
    try:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item
    finally:
        pool.shutdown(wait=False)
