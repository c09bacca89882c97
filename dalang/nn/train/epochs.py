"""Running many update steps in one compiled call."""

import functools
import itertools
import math
import time
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from dalang.base.cluster import CLUSTER
from dalang.base.random import Generator
from dalang.nn.backend import programs
from dalang.nn.backend.kernels import FRUGAL, UNSPLIT_LOOPS, WIDE_VECTORS, splits_loops
from dalang.nn.backend.trees import leaves, map_leaves
from dalang.nn.distributed.devices import Team, team_for
from dalang.nn.distributed.processes import together
from dalang.nn.inputs.batches import Batch
from dalang.nn.inputs.codec import to_batch
from dalang.nn.inputs.padding import rounded
from dalang.nn.inputs.samples import Samples
from dalang.nn.model.model import Model, State
from dalang.nn.train.step import Step
from dalang.nn.train.stored import Stored

_SECONDS_A_CALL = 0.1  # then Python has its turn, for progress and Ctrl-C
_UPDATES_TO_REPAY_A_CALL, _MOST_SECONDS_A_CALL = 32, 0.75
_FEWEST_BATCHES_A_CHUNK = 8
_MOST_ROWS_A_CALL = 1 << 16
_MOST_UPDATES_A_CALL = 2048
_SPARE_VALUES = 1 << 22  # that rounding may add to small data, or to a small batch's activations
_BYTES_A_VALUE = 8  # with its gradient
_PADDING = -1


class _Pace:
    """How many updates the next call may make."""

    updates = 1

    def adjust(self, updates_a_second: float) -> None:
        # A large program's working memory comes afresh from the system at each call, page by page.
        repaying = min(_UPDATES_TO_REPAY_A_CALL, round(updates_a_second * _MOST_SECONDS_A_CALL))
        self.updates = max(math.ceil(updates_a_second * _SECONDS_A_CALL), repaying)


@functools.lru_cache(maxsize=64)
def _pace_of(*work: object) -> _Pace:
    """A fit starts at the pace of the last one like it."""
    return _Pace()


class Epochs:
    """Feeds the training rows to a Step, in a fresh order each epoch.

    A call runs as many batches as fit in its time, be that hundreds of epochs or part of one.
    """

    def __init__(
        self,
        model: Model,
        samples: Samples,
        weighing: Batch,
        rows: NDArray[np.intp],
        batch_size: int,
        shuffle: bool,
        pausing: bool,
        team: Team | None = None,
        sibling: "Epochs | None" = None,
        stored: Stored | None = None,
    ) -> None:
        """With `pausing`, no call runs past the end of an epoch.

        `weighing` holds only the weights of classes and rows. A `sibling` has the same samples,
        and shares its copy of them. If the rows are `stored`, the samples only show their shapes.

        Sizes are rounded up, so that a fit with a few more rows runs the same program.
        """
        step, self._rows = Step.of(model), rows.astype(np.int32)
        self._count = count = stored.size if stored else len(rows)
        held = model.network.values_held(samples.shapes[: len(samples.inputs)])
        whole = rounded(count, min(16, 1 + _SPARE_VALUES // held))
        self._batch_size = min(batch_size, whole if step.takes_padding else count)
        self.batches = math.ceil(count / self._batch_size)
        self._shuffle = shuffle and self.batches > 1
        self.team: Team = sibling.team if sibling else team or team_for(model, self._batch_size)
        short = count % self._batch_size
        if step.takes_padding:
            short = bool(short or self._batch_size < batch_size)
        devices = max(1, len(self.team.devices))
        values = max(model.layout.size, held * self._batch_size // devices)
        splits = splits_loops(values, devices // CLUSTER.size)
        self._room = _BYTES_A_VALUE * values
        self._program: Any = _program(step, short, self.team, splits)
        width = sum(map(math.prod, model.network.lengthened(samples.shapes)))
        unit = min(256, max(16, _SPARE_VALUES // width))  # more would slow a tiny fit's loop
        size, self._stored = rounded(samples.size, unit), stored
        if stored:
            batches = max(_FEWEST_BATCHES_A_CHUNK, math.ceil(stored.chunk_rows / self._batch_size))
            size = self._batch_size * min(batches, self.batches)
        self._size, self._narrowed = size, functools.partial(_narrowed, model, size, weighing)
        self._chunks: Iterator[tuple[Batch, int]] | None = None
        samples = Samples(*map_leaves(lambda part: part[:size], tuple(samples)))
        data: Batch = sibling._data if sibling else self._narrowed(samples)
        self._data: Batch = data if sibling else self.team.shared(data)
        capacity = min(_MOST_UPDATES_A_CALL, max(1, _MOST_ROWS_A_CALL // self._batch_size))
        self._pausing = pausing
        self._order = np.zeros((capacity, self._batch_size), np.int32)
        self._waiting = self._order[:0]  # batches that are drawn but not yet run
        shapes = tuple(x.shape[1:] for x in leaves(data))
        self._pace = _pace_of(self._program, self._batch_size, shapes)
        others, plan = (model.state, self._order, np.int32(0)), (self._rows, self._shuffle, pausing)
        self.team.prepare(
            self._program, self._data, others, (model.state, None if sibling else data, plan)
        )

    @together()
    def run(self, state: State, most: int) -> tuple[State, NDArray[np.float32]]:
        """Make up to `most` updates. Gives the new state and the loss before each update."""
        count = int(self.team.agreed(min(most, self._pace.updates, len(self._order))))
        if self._stored and not len(self._waiting):
            self._take_chunk(self._stored, np.asarray(state.key).tolist())
        if self._pausing or self._stored:
            count = min(count, len(self._waiting) or self.batches)
        if (missing := count - len(self._waiting)) > 0:
            key = np.asarray(state.key).tolist()
            starts = range(len(self._waiting), len(self._waiting) + missing, self.batches)
            epochs = (self._dealt(self._rows, _seed(key, ahead)) for ahead in starts)
            self._waiting = np.concatenate([self._waiting, *epochs])
        self._order[:count], self._waiting = self._waiting[:count], self._waiting[count:]
        started = time.perf_counter()
        state, losses = self.team.run(
            self._program, self._data, state, self._order, np.int32(count), room=self._room
        )
        losses = np.asarray(losses)[:count]
        self._pace.adjust(count / (time.perf_counter() - started))
        return state, losses

    def mean_losses(self, losses: NDArray[np.float32]) -> NDArray[np.float64]:
        """Each epoch's loss, from those of all its batches."""
        counts = np.full(self.batches, float(self._batch_size))
        counts[-1] = self._count - self._batch_size * (self.batches - 1)
        return np.asarray(losses.reshape(-1, self.batches) @ counts / self._count)

    def _take_chunk(self, stored: Stored, key: list[int]) -> None:
        if self._chunks is None:
            # Nothing here refers to `self`, so the reader stops as soon as the fit is over.
            shuffle, narrowed, starts = (
                self._shuffle,
                self._narrowed,
                itertools.count(0, self.batches),
            )
            seeds = (_seed(key, ahead) if shuffle else None for ahead in starts)
            self._chunks = stored.chunks(self._size, seeds, lambda x: (narrowed(x), x.size))
        data, count = next(self._chunks)
        self._data = self.team.shared(data)
        self._waiting = self._dealt(np.arange(count, dtype=np.int32), _seed(key, 0))

    def _dealt(self, rows: NDArray[np.int32], seed: int) -> NDArray[np.int32]:
        """The batches of an epoch, or of a chunk."""
        order = np.full(len(rows) + -len(rows) % self._batch_size, _PADDING, np.int32)
        order[: len(rows)] = rows[Generator(seed).permutation(len(rows))] if self._shuffle else rows
        return order.reshape(-1, self._batch_size)


def _seed(key: list[int], updates_ahead: int) -> int:
    """An order follows from the key that the model will have by then."""
    return key[0] << 32 | (key[1] + updates_ahead) % 2**32


def _narrowed(model: Model, size: int, weighing: Batch, samples: Samples) -> Batch:
    weights = None if weighing.weights is None else np.resize(weighing.weights, size)
    inputs, targets, *_ = to_batch(model, samples, size)
    return weighing._replace(inputs=inputs, targets=targets, weights=weights)


@programs.shared
def _program(step: Step, last_batch_size: int, team: Team, splits: bool) -> Any:
    """`last_batch_size` is 0 if every batch is full, and else 1 for a step that takes padding."""

    def train(
        state: State, data: Batch, rows: jax.Array, shares: jax.Array | None = None
    ) -> tuple[State, jax.Array]:
        rows = team.split(rows)
        inputs, targets, weights = map_leaves(
            lambda x: x.at[rows].get(mode="promise_in_bounds", wrap_negative_indices=False),
            (data.inputs, data.targets, data.weights),
        )
        return step(state, Batch(inputs, targets, shares, data.class_weights, weights=weights))

    def train_any(state: State, data: Batch, rows: jax.Array) -> tuple[State, jax.Array]:
        if not last_batch_size:
            return train(state, data, rows)
        real = rows != _PADDING

        def train_short() -> tuple[State, jax.Array]:
            if not step.takes_padding:
                return train(state, data, rows[:last_batch_size])
            shares = real / real.sum().astype("float32")
            return train(state, data, jnp.where(real, rows, rows[0]), shares)

        # Layers that mix rows are quicker on a batch of which every row counts.
        if step.takes_padding and not step.mixes_rows:
            return train_short()
        return jax.lax.cond(real[-1], lambda: train(state, data, rows), train_short)  # type: ignore[no-any-return]

    def run(data: Batch, state: State, order: jax.Array, count: jax.Array) -> Any:
        def advance(index: jax.Array, carried: tuple[State, jax.Array]) -> tuple[State, jax.Array]:
            state, loss = train_any(carried[0], data, order[index])
            return state, carried[1].at[index].set(loss.astype("float32"))

        return jax.lax.fori_loop(0, count, advance, (state, jnp.zeros(len(order), "float32")))

    return team.compiled(run, FRUGAL | (WIDE_VECTORS if splits else UNSPLIT_LOOPS))
