"""Differentiating a script's function at compiled speed, however its outer values change.

What a function captures starts out constant, and may serve as a size or a condition. A Number or
array that is then seen to change becomes an argument of the program, unless the function fails
without knowing it. A trace is used again only if it read nothing from outside, and all that it took
as constant is still the same. Traces that do the same work share one program.
"""

import contextlib
import itertools
import math
import threading
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from dalang.builtins.foundations.objectives import Objective, numbers_in, shaped_like
from dalang.interp.binding.context import context
from dalang.interp.tracing.branches import without_untaken
from dalang.interp.tracing.checks import settle
from dalang.interp.tracing.traced import Snapshot
from dalang.interp.values.arrays import Array, unwrap, wrap
from dalang.interp.values.types import Function, List, Value
from dalang.nn.autodiff.gradients import (
    LARGE,
    Gradient,
    in_64_bits,
    on_device,
    staged_gradient,
    traced,
)
from dalang.nn.backend import programs, runtime
from dalang.nn.backend.arrays import Tensor, library

_MOST_PROGRAMS = 64
_MOST_TRACES = 1024  # one for each value of a loop counter that picks a slice
_MOST_BYTES = 1 << 28
_ALWAYS_KEPT = 8  # traces, whatever they hold, so that a loop over large data compiles once
_SCALARS = (float, bool, str)

_CACHE: dict[Hashable, "_Trace"] = {}
"""Each trace by its Work, by its call's structure, and by that with the scalars that it needed."""
_CHANGING = threading.Lock()
_clock = itertools.count()


class Derivative(NamedTuple):
    value: Value
    gradient: Value
    uses_argument: bool


def differentiate(f: Function, x: Value, upstream: Value = None) -> Derivative:
    call, inputs = List((f, upstream)), numbers_in(x, "the point of a gradient")
    if context().tracing:
        flat, uses_argument = _staged(Objective(call, x), inputs), True
    else:
        with in_64_bits():
            flat, uses_argument = _compiled(Snapshot(call), x, inputs)
    return Derivative(wrap(flat[0]), shaped_like(x, flat[1:]), uses_argument)


def _staged(objective: Objective, inputs: list[Tensor]) -> Tensor:
    program = runtime.jit(lambda given: staged_gradient(objective, given, without_untaken))
    flat: Tensor = program(inputs)
    if not objective.complaints:
        return flat
    settle(findings := flat[-2 * len(objective.complaints) :], objective.complaints)
    return library(flat).where(findings[::2].any(), np.nan, flat)  # a layer cannot raise


def _compiled(call: Snapshot, x: Value, inputs: list[Tensor]) -> tuple[Tensor, bool]:
    structure = (*call.structure, *Snapshot(x).structure)
    trace = latest = _CACHE.get(structure)
    if latest and latest.needed:
        trace = _CACHE.get((structure, latest.scalars(call.leaves)))
    if trace is None or not trace.fits(call.leaves):
        trace = _next_trace(call, x, inputs, latest)
        _keep(trace, structure, (structure, trace.scalars(call.leaves)))
    elif latest:
        latest.leaves, latest.used = call.leaves, next(_clock)
    flat = trace.run(inputs, call.leaves)
    if trace.arguments and not math.isfinite(flat.dot(flat)):
        # Known values get the script's own checks and special cases, as for a singular matrix.
        known = _Trace(call, x, inputs, [])
        if all(np.isfinite(part).all() for part in inputs):  # else nothing is worth compiling
            _keep(known)
            flat = known.run(inputs, call.leaves)
    return flat, trace.gradient.uses_inputs


def _same(a: Value, b: Value) -> bool:
    """Holding an array stops a script from changing it in place, so its identity is enough."""
    return a is b or (type(a) in _SCALARS and repr(a) == repr(b))


class _Trace:
    """One trace of a call, with the leaves at the places in `arguments` left open."""

    def __init__(self, call: Snapshot, x: Value, inputs: list[Tensor], arguments: list[int]):
        objective = Objective(call.value, x, arguments)
        others = [unwrap(call.leaves[place]) for place in arguments]
        work, self._closed_over = traced(objective, inputs, others)
        twin = _CACHE.get(work)
        self.gradient: Gradient = twin.gradient if twin else Gradient(work, without_untaken)
        self.arguments, self.leaves, self.used = arguments, call.leaves, next(_clock)
        self._constants = {i: leaf for i, leaf in enumerate(call.leaves) if i not in arguments}
        self.needed: list[int] = []
        """The leaves that have been seen to change, but cannot be arguments."""
        self._complaints, self._is_repeatable = objective.complaints, not call.reads_outside()
        self._placed: dict[int, tuple[Array, Tensor]] = {}
        arrays = [leaf for leaf in call.leaves if isinstance(leaf, Array)]
        self.captured = {id(array): array.data.nbytes for array in arrays}
        """The bytes of each array that it keeps alive."""
        self.copied_bytes: int = sum(array.nbytes for array in self._closed_over)
        self.copied_bytes += sum(8 * np.size(other) for other in others)

    def scalars(self, leaves: list[Value]) -> Hashable:
        return tuple([repr(leaves[i]) for i in self.needed if type(leaves[i]) in _SCALARS])

    def fits(self, leaves: list[Value]) -> bool:
        constants = self._constants.items()
        return self._is_repeatable and all(_same(leaves[at], leaf) for at, leaf in constants)

    def run(self, inputs: list[Tensor], leaves: list[Value]) -> Tensor:
        self.used = next(_clock)
        others = [self._argument(place, leaves[place]) for place in self.arguments]
        flat = self.gradient(inputs + others, self._closed_over)
        if self._complaints:
            settle(flat[-2 * len(self._complaints) :], self._complaints)
        return flat

    def _argument(self, place: int, leaf: Value) -> Any:
        """A leaf's numbers. A large array that has not changed is not copied again."""
        if not isinstance(leaf, Array):
            return leaf
        if leaf.data.size < LARGE:
            return leaf.data
        kept = self._placed.get(place)
        if kept is None or kept[0] is not leaf:
            kept = self._placed[place] = leaf, on_device(leaf.data)
        return kept[1]


def _next_trace(call: Snapshot, x: Value, inputs: list[Tensor], latest: _Trace | None) -> _Trace:
    """The trace that takes as many of the changing leaves as arguments as the function allows."""
    if latest is None:
        return _Trace(call, x, inputs, [])
    leaves = call.leaves
    changed = {i for i, old in enumerate(latest.leaves) if not _same(old, leaves[i])}
    wanted = changed.union(latest.arguments).difference(latest.needed)
    if not changed.isdisjoint(latest.needed):
        # Sliced as a constant, a steady array gives the same work for every slice.
        wanted = {i for i in wanted if i in changed or type(leaves[i]) is float}
    places = [i for i in sorted(wanted) if isinstance(leaves[i], float | Array)]
    if call.can_tell_traced():
        places = []

    def attempt(arguments: list[int]) -> _Trace | None:
        with contextlib.suppress(Exception):  # a fault of its own shows again with no arguments
            return _Trace(call, x, inputs, arguments)
        return None

    if not places or (trace := attempt(places)) is None:
        trace = _Trace(call, x, inputs, [])
        for place in places if len(places) > 1 else ():
            trace = attempt([*trace.arguments, place]) or trace
    trace.needed = sorted(changed.difference(trace.arguments).union(latest.needed))
    return trace


def _keep(newest: _Trace, *keys: Hashable) -> None:
    """Store a trace, and drop those that were used longest ago until the rest fit."""
    with _CHANGING:
        _CACHE.update(dict.fromkeys([newest.gradient.work, *keys], newest))
        traces = sorted(set(_CACHE.values()), key=lambda trace: -trace.used)
        count = len(traces)
        while count > _ALWAYS_KEPT and not _fit(traces[:count]):
            count -= 1 + count // 8
        if dropped := set(traces[count:]):
            for key in [key for key, trace in _CACHE.items() if trace in dropped]:
                del _CACHE[key]
            kept = {trace.gradient for trace in traces[:count]}
            for gradient in {trace.gradient for trace in dropped} - kept:
                programs.evict(gradient.program)


def _fit(traces: list[_Trace]) -> bool:
    """Whether these are within the limits. The script itself holds what the first one captured."""
    arrays = {name: size for trace in traces for name, size in trace.captured.items()}
    held = sum(arrays.values()) - sum(traces[0].captured.values())
    return (
        len(traces) <= _MOST_TRACES
        and len({trace.gradient for trace in traces}) <= _MOST_PROGRAMS
        and held + sum(trace.copied_bytes for trace in traces) <= _MOST_BYTES
    )
