"""Differentiating a script's function at compiled speed, however its outer values change.

What a function captures starts out constant: it is worked on in 64 bits, with every check, and may
serve as a size or a condition. A Number or array that is then seen to change becomes an argument
of the program, unless the function fails without knowing it. A program is used only while all
that it took as constant is still the same, so no result is ever stale.
"""

import functools
import math
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dalang.builtins.foundations.objectives import numbers_in, objective, shaped_like
from dalang.interp.arrays import Array, unwrap, wrap
from dalang.interp.context import context
from dalang.interp.registry import REGISTRY
from dalang.interp.tracing import Snapshot
from dalang.interp.values import TYPE_NAMES, Function, List, Value
from dalang.nn.gradients import LARGE, Gradient, on_device, staged_gradient
from dalang.nn.runtime import Tensor

_MOST_FUNCTIONS = 32
_MOST_PROGRAMS = 512  # for one function: one for each value of a loop counter that picks a slice
_MOST_BYTES = 1 << 26  # that those programs may hold together
_EXACT_IN_32_BITS = 2.0**24  # larger values, such as timestamps, must be worked on in 64 bits
_SCALARS = (float, bool, str)


class Derivative(NamedTuple):
    value: Value
    gradient: Value
    uses_argument: bool


def differentiate(f: Function, x: Value, upstream: Value = None) -> Derivative:
    call, inputs = List((f, upstream)), numbers_in(x, "the point of a gradient")
    if context().tracing:
        flat, uses_argument = staged_gradient(objective(call, x, ()), inputs), True
    else:
        snapshot = Snapshot(call)
        history = _history((*snapshot.structure, *Snapshot(x).structure))
        flat, uses_argument = history.run(snapshot, x, inputs)
    return Derivative(wrap(flat[0]), shaped_like(x, flat[1:]), uses_argument)


def _same(a: Value, b: Value) -> bool:
    """Holding an array stops a script from changing it in place, so its identity is enough."""
    return a is b or (type(a) in _SCALARS and repr(a) == repr(b))


def _can_be_argument(leaf: Value) -> bool:
    if not isinstance(leaf, Array):
        return type(leaf) is float and not _EXACT_IN_32_BITS < abs(leaf) < np.inf
    data = leaf.data
    if np.vdot(data, data) <= _EXACT_IN_32_BITS**2:  # the quick way to see that all are small
        return True
    return not np.any((np.abs(data) > _EXACT_IN_32_BITS) & np.isfinite(data))


def _reads_the_world(part: Hashable) -> bool:
    """Whether this part of a Snapshot's structure can give something new on every call."""
    if (used := getattr(part, "builtin", None)) is None:
        return isinstance(part, type) and TYPE_NAMES.get(part) in ("Stream", "Learner")
    from_host = REGISTRY.get(used.name) is not used
    return from_host or used.name == "clock" or Path in used.body.__annotations__.values()


class _Program:
    """One trace of a call, with the leaves at the places in `arguments` left open."""

    def __init__(self, call: Snapshot, x: Value, inputs: list[Tensor], arguments: list[int]):
        self.arguments = arguments
        self.constants = {i: leaf for i, leaf in enumerate(call.leaves) if i not in arguments}
        others = [unwrap(call.leaves[i]) for i in arguments]
        self.gradient = Gradient(objective(call.value, x, arguments), inputs, others)


class _History:
    """What has been learned from the calls of one function with one set of shapes."""

    def __init__(self, structure: tuple[Hashable, ...]) -> None:
        self._repeatable = not any(map(_reads_the_world, structure))
        self._previous: list[Value] = []
        self._arguments: list[int] = []
        self._needed: set[int] = set()  # leaves that have changed, but cannot be arguments
        self._programs: dict[Hashable, _Program] = {}
        self._narrowed: dict[int, tuple[Array, Tensor]] = {}

    def run(self, call: Snapshot, x: Value, inputs: list[Tensor]) -> tuple[Tensor, bool]:
        leaves = call.leaves
        program = self._programs.get(self._key(leaves))
        if program is None or not self._fits(program, leaves):
            program = self._trace(call, x, inputs)
            if self._repeatable:
                self._keep(self._key(leaves), program)
        flat = program.gradient(inputs, [self._argument(i, leaves[i]) for i in program.arguments])
        self._previous = leaves
        if program.arguments and not math.isfinite(flat.dot(flat)):
            # Known values give the real error for a bad index or label, which a program marks with
            # NaN, and the right result where an argument has overflowed its 32 bits.
            known = _Program(call, x, inputs, [])
            if all(np.isfinite(part).all() for part in inputs):  # else nothing is worth compiling
                flat = known.gradient(inputs, [])
        return flat, program.gradient.uses_inputs

    def _key(self, leaves: list[Value]) -> Hashable:
        return tuple([repr(leaves[i]) for i in self._needed if type(leaves[i]) in _SCALARS])

    def _fits(self, program: _Program, leaves: list[Value]) -> bool:
        for place, leaf in program.constants.items():
            if leaves[place] is not leaf and not _same(leaves[place], leaf):
                return False
        for place in program.arguments:
            kept = self._narrowed.get(place)
            if not ((kept and kept[0] is leaves[place]) or _can_be_argument(leaves[place])):
                return False
        return True

    def _argument(self, place: int, leaf: Value) -> Any:
        """A leaf's numbers. A large array that has not changed is not narrowed again."""
        if type(leaf) is float:
            return leaf
        if leaf.data.size < LARGE or leaf is not self._previous[place]:
            return leaf.data
        kept = self._narrowed.get(place)
        if kept is None or kept[0] is not leaf:
            kept = self._narrowed[place] = leaf, on_device(leaf.data)
        return kept[1]

    def _trace(self, call: Snapshot, x: Value, inputs: list[Tensor]) -> _Program:
        leaves = call.leaves
        changed = {i for i, old in enumerate(self._previous) if not _same(old, leaves[i])}
        wanted = (changed | set(self._arguments)) - self._needed
        if changed & self._needed:
            # Sliced as a constant, a steady array gives the same work for every slice.
            wanted = {i for i in wanted if i in changed or type(leaves[i]) is float}
        program = self._most_open(
            call, x, inputs, (i for i in wanted if _can_be_argument(leaves[i]))
        )
        self._arguments = program.arguments
        refused = changed.difference(program.arguments)
        if not refused <= self._needed or any(type(leaves[i]) not in _SCALARS for i in refused):
            self._programs = {}  # their keys are out of date, or they hold data that is gone
        self._needed = self._needed | refused
        return program

    @staticmethod
    def _most_open(
        call: Snapshot, x: Value, inputs: list[Tensor], wanted: Iterable[int]
    ) -> _Program:
        """The trace that takes as many of the wanted leaves as arguments as the function allows."""

        def attempt(arguments: list[int]) -> _Program | None:
            try:
                return _Program(call, x, inputs, arguments)
            except Exception:  # a fault of the function's own shows again with no arguments
                return None

        places = [] if call.can_tell_traced() else sorted(wanted)
        if places and (program := attempt(places)):
            return program
        program = _Program(call, x, inputs, [])
        for place in places if len(places) > 1 else ():
            program = attempt([*program.arguments, place]) or program
        return program

    def _keep(self, key: Hashable, program: _Program) -> None:
        programs = self._programs
        programs.pop(key, None)
        held = program.gradient.held_bytes + sum(p.gradient.held_bytes for p in programs.values())
        # A loop comes back to its oldest program first, so it is the newest that makes room.
        while programs and (len(programs) >= _MOST_PROGRAMS or held > _MOST_BYTES):
            held -= programs.popitem()[1].gradient.held_bytes
        programs[key] = program


_history = functools.lru_cache(maxsize=_MOST_FUNCTIONS)(_History)
