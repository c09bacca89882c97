"""An optimizer's step on arrays that are trained outside any model."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.nn.autodiff.gradients import quick_program
from dalang.nn.backend import runtime
from dalang.nn.backend.runtime import Tensor
from dalang.nn.backend.trees import Layout, join
from dalang.nn.optim.optimizers import TRANSFORMATIONS, Optimizer, Options
from dalang.nn.optim.schedules import ReduceOnPlateau


@dataclass(eq=False, slots=True)  # never changed, but a frozen one is slow to make
class Memory:
    """What an optimizer remembers of one array that is trained outside any model."""

    optimizer: Optimizer
    layout: Layout
    packed: Tensor
    """The Optax state as one vector, which `layout` splits."""
    scheduled: int
    """The updates since the learning rate's schedule began."""


def step_arrays(
    optimizer: Optimizer,
    values: Sequence[Tensor],
    gradients: Sequence[Tensor],
    memories: Sequence[Memory | None],
) -> tuple[Tensor, list[Memory]]:
    """The change to each array, end to end, and each one's memory afterwards."""
    runtime.start()
    schedule = optimizer.schedule
    if isinstance(schedule, ReduceOnPlateau) or schedule.spans_each_fit:
        raise DalangError(
            f"this `{schedule.kind}` follows the epochs of a `fit`, and there are none here",
            "use step_decay, or give cosine_decay its `steps`",
        )
    updater = _updater(optimizer.kind, optimizer.options, tuple([x.size for x in values]))
    states, counts = [], []
    for index, (memory, layout) in enumerate(zip(memories, updater.layouts, strict=True)):
        if memory and memory.optimizer is optimizer and memory.layout is layout:
            states.append(memory.packed)
            counts.append(memory.scheduled)
        elif memory and memory.optimizer.kind == optimizer.kind and memory.layout == layout:
            states.append(memory.packed)
            counts.append(memory.scheduled if memory.optimizer.schedule == schedule else 0)
        else:
            states.append(np.asarray(updater.start(values[index].ravel(), schedule.lr)))
            counts.append(0)
    rates = np.empty(len(values))
    rates[:] = schedule.rate(schedule.numbers(), np.array(counts, float))
    # Each array that crosses into or out of a program costs microseconds, so they go joined.
    given = np.concatenate([rates, *values, *gradients], axis=None, dtype=np.float32)
    bits = np.asarray(updater.update(given, np.concatenate(states)))
    changes = bits[updater.parts[-1].stop :].view(np.float32)
    require_finite(changes, given)
    kept = zip(updater.layouts, updater.parts, counts, strict=True)
    return changes, [Memory(optimizer, layout, bits[part], n + 1) for layout, part, n in kept]


def require_finite(result: Tensor, gradient: Tensor) -> None:
    if not np.isfinite(result).all():
        what = "step" if np.isfinite(gradient).all() else "gradient"
        raise DalangError(
            f"the {what} is not finite, so it would wreck the parameters",
            "lower the learning rate, and look for NaN in the data, or a log or sqrt of 0 or less",
        )


class _Updater:
    """One optimizer's programs for arrays of these sizes."""

    def __init__(self, kind: str, options: Options, sizes: tuple[int, ...]) -> None:
        import jax

        self._transformation = functools.partial(TRANSFORMATIONS[kind], **dict(options))
        rates, *vectors = (np.empty(size, np.float32) for size in (len(sizes), *sizes))
        self._given = Layout((rates, vectors, vectors))
        self._blanks = [jax.eval_shape(self._transformation(1.0).init, x) for x in vectors]
        self.layouts = [Layout(jax.tree.leaves(blank)) for blank in self._blanks]
        edges = itertools.accumulate((layout.size for layout in self.layouts), initial=0)
        self.parts = [slice(*ends) for ends in itertools.pairwise(edges)]
        self.start = runtime.jit(self._start)
        given, bits = (
            np.empty(self._given.size, np.float32),
            np.empty(self.parts[-1].stop, np.int32),
        )
        self.update = quick_program(self._update, given, bits)

    def _start(self, value: Tensor, rate: Tensor) -> Tensor:
        return _bits(self._transformation(rate).init(value))

    def _update(self, given: Tensor, bits: Tensor) -> Tensor:
        """The new states, and after them the changes."""
        import jax

        rates, values, gradients = self._given.split(given)
        changes, states = [], []
        for index, blank in enumerate(self._blanks):
            moments = self.layouts[index].split_bits(bits[self.parts[index]])
            state = jax.tree.unflatten(jax.tree.structure(blank), moments)
            transformation = self._transformation(rates[index])
            change, state = transformation.update(gradients[index], state, values[index])
            changes.append(change)
            states.append(state)
        return _bits((states, changes))


def _bits(tree: Any) -> Tensor:
    """Traced arrays of any 32-bit types, end to end."""
    import jax

    words = [leaf.reshape(-1).view(np.int32) for leaf in jax.tree.leaves(tree)]
    return join(jax.numpy, words).astype(np.int32)  # also when there are none


_updater = functools.lru_cache(maxsize=64)(_Updater)
