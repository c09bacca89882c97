"""The compiled gradient of a plain JAX function, in 64 bits.

Tracing takes about a millisecond and compiling fifty times that. So the arrays that a function
closes over are kept out of its program, and traces that then do the same work share one.
"""

from collections.abc import Callable, Hashable, Sequence
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dalang.nn.backend import runtime
from dalang.nn.backend.kernels import platform, small_program
from dalang.nn.backend.runtime import Tensor
from dalang.nn.backend.trees import Layout, join

Objective = Callable[[Sequence[Tensor], Sequence[Tensor]], tuple[Tensor, list[Tensor]]]
"""A number from the arrays to differentiate by, and from others; and more arrays to hand back."""
Runner = Callable[[Callable[[], Any]], Any]
"""Gives a function's result, in the form that is to be differentiated."""

LARGE = 1 << 14  # elements. Smaller arrays enter a program joined: each one costs microseconds.


def in_64_bits() -> Any:
    """The context in which to trace a Work, and to make and call its Gradient."""
    runtime.start()
    import jax

    return jax.enable_x64(True)


def traced(
    objective: Objective, inputs: Sequence[Tensor], others: Sequence[Tensor]
) -> tuple["Work", list[Tensor]]:
    """What an objective does to arrays shaped like these, and the arrays that it closes over."""
    import jax

    trace = jax.make_jaxpr(objective)(inputs, others)
    return Work(trace.jaxpr, len(inputs)), list(map(on_device, trace.consts))


class Gradient:
    """The program for one Work. Its machine code is freed with it."""

    def __init__(self, work: "Work", runner: Runner) -> None:
        self.work, self.uses_inputs = work, _reaches_result(work.jaxpr, work.input_count)
        self._joined = [_is_joined(variable.aval) for variable in work.jaxpr.invars]
        self._apart = [not joined for joined in self._joined]
        self.program = _program(work, runner)

    def __call__(self, arrays: Sequence[Tensor], closed: Sequence[Tensor]) -> NDArray[np.float64]:
        """The objective's value, each input's gradient, and what else it gives, end to end."""
        joined = np.concatenate([(), *compress(arrays, self._joined)], axis=None)
        return np.array(self.program(joined, *compress(arrays, self._apart), *closed))[:-1]


def _is_joined(aval: Any) -> bool:
    return bool(aval.dtype == np.float64 and aval.size < LARGE)


def quick_program(function: Callable[..., Any], *examples: Any) -> Callable[..., Any]:
    """`function` compiled for arguments like these: on the calling thread, if its work is small."""
    if platform() != "cpu":
        return runtime.jit(function)
    return small_program(lambda kernel, *given: kernel(function, *given), *examples)


def on_device(array: Tensor) -> Tensor:
    """A copy that programs can use again and again at no cost."""
    import jax

    return jax.device_put(array)


def staged_gradient(objective: Callable[..., Any], inputs: Any, runner: Runner) -> Tensor:
    """What a `Gradient` gives, as a part of a function that is itself being traced."""
    import jax

    both = jax.value_and_grad(lambda given: runner(lambda: objective(given)), has_aux=True)
    (value, extras), gradients = both(inputs)
    return join(jax.numpy, [value, gradients, extras])


class Work:
    """A trace, equal to any other that does the same operations on arrays of the same types."""

    def __init__(self, jaxpr: Any, input_count: int) -> None:
        from jax.extend.core import Literal

        numbers: dict[Any, int] = {}

        def name(atom: Any) -> Hashable:
            if isinstance(atom, Literal):
                return atom.aval, np.asarray(atom.val).tobytes()
            return atom.aval, numbers.setdefault(atom, len(numbers))

        def names(atoms: Sequence[Any]) -> Hashable:
            return tuple(map(name, atoms))

        self.jaxpr, self.input_count = jaxpr, input_count
        self._key = (
            input_count,
            names(jaxpr.constvars),
            names(jaxpr.invars),
            *(
                (step.primitive, *step.params.items(), names(step.invars), names(step.outvars))
                for step in jaxpr.eqns
            ),
            names(jaxpr.outvars),
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Work) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)


def _program(work: Work, runner: Runner) -> Callable[..., Tensor]:
    import jax
    from jax.extend.core import ClosedJaxpr, jaxpr_as_fun

    avals = [variable.aval for variable in work.jaxpr.invars]
    layout = Layout(list(filter(_is_joined, avals)))

    def value_and_gradient(joined: Tensor, *rest: Tensor) -> Tensor:
        small, apart = iter(layout.split(joined)), iter(rest)
        arrays = [next(small if _is_joined(aval) else apart) for aval in avals]
        run = jaxpr_as_fun(ClosedJaxpr(work.jaxpr, list(apart)))

        def objective(inputs: Sequence[Tensor]) -> tuple[Tensor, list[Tensor]]:
            value, *extras = run(*inputs, *arrays[work.input_count :])
            return value, extras

        found = staged_gradient(objective, arrays[: work.input_count], runner)
        # XLA aborts on a single piece that reads none of its argument, so one number is echoed.
        return join(jax.numpy, [found, joined[:1].sum()])

    held = [*work.jaxpr.constvars, *(made for step in work.jaxpr.eqns for made in step.outvars)]
    if not all(map(_is_joined, avals)) or any(variable.aval.size >= LARGE for variable in held):
        return runtime.jit(value_and_gradient)
    constants = (np.empty(v.aval.shape, v.aval.dtype) for v in work.jaxpr.constvars)
    return quick_program(value_and_gradient, np.empty(layout.size), *constants)


def _reaches_result(jaxpr: Any, input_count: int) -> bool:
    reached = set(map(id, jaxpr.invars[:input_count]))
    for step in jaxpr.eqns:
        if not reached.isdisjoint(map(id, step.invars)):
            reached.update(map(id, step.outvars))
    return id(jaxpr.outvars[0]) in reached
