"""The compiled gradient of a plain JAX function, in 64 bits.

Tracing takes about a millisecond and compiling fifty times that. So the arrays that a function
closes over are kept out of its program, and traces that then do the same work share one.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from jax.extend.core import ClosedJaxpr, Jaxpr, Literal, jaxpr_as_fun
from jax.extend.linear_util import WrappedFun
from jax.flatten_util import ravel_pytree
from numpy.typing import NDArray

from dalang.nn.backend import runtime
from dalang.nn.backend.arrays import Tensor

Objective = Callable[[Sequence[Tensor], Sequence[Tensor]], tuple[Tensor, list[Tensor]]]
"""A number from the arrays to differentiate by, and from others; and more arrays to hand back."""
Runner = Callable[[Callable[[], Any]], Any]
"""Gives a function's result, in the form that is to be differentiated."""

LARGE = 1 << 14  # elements; a smaller array is not worth keeping on the device


def in_64_bits() -> Any:
    """The context in which to trace a Work, and to make and call its Gradient."""
    runtime.start()
    return jax.enable_x64(True)


def traced(
    objective: Objective, inputs: Sequence[Tensor], others: Sequence[Tensor]
) -> tuple["Work", list[Tensor]]:
    """What an objective does to arrays shaped like these, and the arrays that it closes over."""
    trace = jax.make_jaxpr(objective)(inputs, others)
    return Work(trace.jaxpr, len(inputs)), list(map(on_device, trace.consts))


class Gradient:
    """The program for one Work. Its machine code is freed with it."""

    def __init__(self, work: "Work", runner: Runner) -> None:
        self.work, self.uses_inputs = work, _reaches_result(work.jaxpr, work.input_count)

        def value_and_gradient(arrays: list[jax.Array], closed: list[jax.Array]) -> jax.Array:
            run = jaxpr_as_fun(ClosedJaxpr(work.jaxpr, closed))

            def objective(inputs: list[jax.Array]) -> tuple[jax.Array, list[jax.Array]]:
                value, *extras = run(*inputs, *arrays[work.input_count :])
                return value, extras

            return staged_gradient(objective, arrays[: work.input_count], runner)

        self.program = runtime.jit(value_and_gradient)

    def __call__(self, arrays: Sequence[Tensor], closed: Sequence[Tensor]) -> NDArray[np.float64]:
        """The objective's value, each input's gradient, and what else it gives, end to end."""
        return np.array(self.program(arrays, closed))


def on_device(array: Tensor) -> Any:
    """A copy that programs can use again and again at no cost."""
    return jax.device_put(array)


def staged_gradient(objective: Callable[..., Any], inputs: Any, runner: Runner) -> jax.Array:
    """What a `Gradient` gives, as a part of a function that is itself being traced."""
    both = jax.value_and_grad(lambda given: runner(lambda: objective(given)), has_aux=True)
    (value, extras), gradients = both(inputs)
    return ravel_pytree([value, gradients, extras])[0]


@dataclass(init=False, repr=False, unsafe_hash=True)
class Work:
    """A trace, equal to any other that does the same operations on arrays of the same types."""

    _key: Hashable

    def __init__(self, jaxpr: Jaxpr, input_count: int) -> None:
        numbers: dict[Any, int] = {}

        def name(atom: Any) -> Hashable:
            if isinstance(atom, Literal):
                return atom.aval, np.asarray(atom.val).tobytes()
            return atom.aval, numbers.setdefault(atom, len(numbers))

        def names(atoms: Sequence[Any]) -> Hashable:
            return tuple(map(name, atoms))

        def settings(step: Any) -> Hashable:
            # A custom gradient's rule may hold arguments that JAX refuses to hash.
            given = step.params.items()
            return tuple((key, id(x) if isinstance(x, WrappedFun) else x) for key, x in given)

        self.jaxpr, self.input_count = jaxpr, input_count
        self._key = (
            input_count,
            names(jaxpr.constvars),
            names(jaxpr.invars),
            *(
                (step.primitive, settings(step), names(step.invars), names(step.outvars))
                for step in jaxpr.eqns
            ),
            names(jaxpr.outvars),
        )


def _reaches_result(jaxpr: Jaxpr, input_count: int) -> bool:
    reached = set(map(id, jaxpr.invars[:input_count]))
    for step in jaxpr.eqns:
        if not reached.isdisjoint(map(id, step.invars)):
            reached.update(map(id, step.outvars))
    return id(jaxpr.outvars[0]) in reached
