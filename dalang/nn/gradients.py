"""The compiled gradient of a plain JAX function.

Tracing takes about a millisecond and compiling fifty times that. So the arrays that a function
closes over are kept out of its program, and traces that then do the same work share one.
"""

import functools
from collections.abc import Callable, Hashable, Sequence
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dalang.nn import runtime
from dalang.nn.kernels import platform, small_program
from dalang.nn.runtime import Tensor
from dalang.nn.trees import Layout, join

Objective = Callable[[Sequence[Tensor], Sequence[Tensor]], Tensor]
"""A number from the arrays to differentiate by, and from others."""

LARGE = 1 << 14  # elements. Smaller arrays enter a program joined: each one costs microseconds.


class Gradient:
    """An objective as it was traced with arrays shaped like these. It is never called again."""

    def __init__(
        self, objective: Objective, inputs: Sequence[Tensor], others: Sequence[Tensor]
    ) -> None:
        runtime.start()
        import jax

        trace = jax.make_jaxpr(objective)(inputs, others)
        self.uses_inputs = _reaches_result(trace.jaxpr, len(inputs))
        self._constants = [on_device(constant) for constant in trace.consts]
        self.held_bytes: int = sum(constant.nbytes for constant in self._constants)
        self._joined = [_is_joined(aval) for aval in trace.in_avals]
        self._apart = [not joined for joined in self._joined]
        self._program = _program(_Work(trace.jaxpr), len(inputs))

    def __call__(self, inputs: Sequence[Tensor], others: Sequence[Tensor]) -> NDArray[np.float64]:
        """The objective's value, then each input's gradient, end to end."""
        arrays = (*inputs, *others)
        joined = np.concatenate([(), *compress(arrays, self._joined)], axis=None, dtype=np.float32)
        found = self._program(joined, *compress(arrays, self._apart), *self._constants)
        return np.asarray(found)[:-1].astype(float)


def _is_joined(aval: Any) -> bool:
    return bool(aval.dtype == np.float32 and aval.size < LARGE)


def quick_program(function: Callable[..., Any], *examples: Any) -> Callable[..., Any]:
    """`function` compiled for arguments like these: on the calling thread, if its work is small."""
    runtime.start()
    if platform() != "cpu":
        return runtime.jit(function)
    return small_program(lambda kernel, *given: kernel(function, *given), *examples)


def on_device(array: Tensor) -> Tensor:
    """A 32-bit copy that programs can use again and again at no cost."""
    import jax

    return jax.device_put(array)


def staged_gradient(objective: Objective, inputs: Sequence[Tensor]) -> Tensor:
    """What a `Gradient` gives, as a part of a function that is itself being traced."""
    runtime.start()
    import jax

    value, gradients = jax.jit(jax.value_and_grad(lambda given: objective(given, ())))(inputs)
    return join(jax.numpy, [value, gradients])


class _Work:
    """A trace, equal to any other that does the same operations on arrays of the same types."""

    def __init__(self, jaxpr: Any) -> None:
        from jax.extend.core import Literal

        numbers: dict[Any, int] = {}

        def name(atom: Any) -> Hashable:
            if isinstance(atom, Literal):
                return atom.aval, np.asarray(atom.val).tobytes()
            return atom.aval, numbers.setdefault(atom, len(numbers))

        def names(atoms: Sequence[Any]) -> Hashable:
            return tuple(map(name, atoms))

        self.jaxpr = jaxpr
        self._key = (
            names(jaxpr.constvars),
            names(jaxpr.invars),
            *(
                (step.primitive, *step.params.items(), names(step.invars), names(step.outvars))
                for step in jaxpr.eqns
            ),
            names(jaxpr.outvars),
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Work) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)


@functools.lru_cache(maxsize=64)
def _program(work: _Work, input_count: int) -> Callable[..., Tensor]:
    import jax
    from jax.extend.core import ClosedJaxpr, jaxpr_as_fun

    avals = [variable.aval for variable in work.jaxpr.invars]
    layout = Layout(list(filter(_is_joined, avals)))

    def value_and_gradient(joined: Tensor, *rest: Tensor) -> Tensor:
        small, apart = iter(layout.split(joined)), iter(rest)
        arrays = [next(small if _is_joined(aval) else apart) for aval in avals]
        run = jaxpr_as_fun(ClosedJaxpr(work.jaxpr, list(apart)))
        others = arrays[input_count:]
        both = jax.value_and_grad(lambda inputs: run(*inputs, *others)[0])(arrays[:input_count])
        # XLA aborts on a single piece that reads none of its argument, so one number is echoed.
        return join(jax.numpy, [both, joined[:1].sum()])

    held = [*work.jaxpr.constvars, *(made for step in work.jaxpr.eqns for made in step.outvars)]
    if not all(map(_is_joined, avals)) or any(variable.aval.size >= LARGE for variable in held):
        return runtime.jit(value_and_gradient)
    constants = (np.empty(v.aval.shape, v.aval.dtype) for v in work.jaxpr.constvars)
    return quick_program(value_and_gradient, np.empty(layout.size, np.float32), *constants)


def _reaches_result(jaxpr: Any, input_count: int) -> bool:
    reached = set(map(id, jaxpr.invars[:input_count]))
    for step in jaxpr.eqns:
        if not reached.isdisjoint(map(id, step.invars)):
            reached.update(map(id, step.outvars))
    return id(jaxpr.outvars[0]) in reached
