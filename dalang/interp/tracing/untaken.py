"""Keeping the side of a `where` that is not taken out of the gradient.

JAX gives that side a gradient of 0, and then multiplies it by each earlier slope, which makes NaN
of an infinite one. So a function that uses `where` is run three times: forwards, for its
conditions; backwards, to find which elements its result is made of; and forwards again with a
constant in the place of all the others. Only that last run has a gradient.
"""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Literal, jaxpr_as_fun

from dalang.interp.values.arrays import is_traced

_EACH_ELEMENT = frozenset(
    """abs acos acosh add add_any asin asinh atan atan2 atanh cbrt ceil clamp convert_element_type
    copy cos cosh div erf erfc exp exp2 expm1 floor integer_pow log log1p logistic max min mul neg
    pow rem round rsqrt sign sin sinh sqrt square sub tan tanh
    xla_metadata_value""".split()  # noqa: SIM905
)
_MOVING = frozenset(
    """broadcast_in_dim concatenate cumsum dynamic_slice dynamic_update_slice gather pad reduce_sum
    reshape rev scatter scatter-add select_n slice split squeeze stack tile transpose
    unstack""".split()  # noqa: SIM905
)
# Where all inputs are 1, these have a positive slope by just the elements that they read.
_GATHERING = _MOVING | {"reduce_max", "reduce_min", "reduce_prod"}

Mask = Any
"""Which elements of an array the result is made of: an array of Bools, or True for all."""


def _script_where(condition: Any, a: Any, b: Any) -> Any:
    return jnp.where(condition, a, b)


marked_where, stop_gradient = jax.jit(_script_where), jax.lax.stop_gradient


def without_untaken(function: Callable[[], Any]) -> Any:
    result = None

    def traced_parts() -> list[Any]:
        nonlocal result
        result = function()
        return list(filter(is_traced, jax.tree.leaves(result)))

    trace = jax.make_jaxpr(traced_parts)()
    parts = iter(_run_sparing(trace) if _uses_where(trace.jaxpr) else jaxpr_as_fun(trace)())
    return jax.tree.map(lambda part: next(parts) if is_traced(part) else part, result)


def _uses_where(jaxpr: Any) -> bool:
    calls = (step.params for step in jaxpr.eqns if step.primitive.name == "jit")
    return any(
        call["name"] == _script_where.__name__ or _uses_where(call["jaxpr"].jaxpr) for call in calls
    )


class _Node:
    """An array in a trace."""

    def __init__(self, value: Any) -> None:
        self.value = value
        self.mask: Mask | None = None
        """None while nothing that the result is made of reads it."""
        self.is_float = jnp.issubdtype(jax.typeof(value).dtype, np.floating)

    def need(self, mask: Mask) -> None:
        if self.mask is not True:
            self.mask = mask if self.mask is None or mask is True else self.mask | mask


class _Step(NamedTuple):
    operation: Any
    inputs: list[_Node]
    outputs: list[_Node]


def _run_sparing(trace: Any) -> list[Any]:
    steps: list[_Step] = []
    results = _run(trace, [], steps)
    for node in results:
        node.need(True)
    needed = []
    for step in reversed(steps):
        used = any(node.is_float and node.mask is not None for node in step.outputs)
        if used and step.operation.primitive.name != "stop_gradient":
            masks = _masks_of_inputs(step)
            needed.append((step, [True] * len(masks) if _is_linear(step.operation) else masks))
            for node, mask in zip(step.inputs, masks, strict=True):
                if node.is_float:
                    node.need(_reduced_to(mask, np.shape(node.value)))
    for step, masks in reversed(needed):
        given = [
            jnp.where(mask, node.value, 1) if node.is_float and mask is not True else node.value
            for node, mask in zip(step.inputs, masks, strict=True)
        ]
        for node, value in zip(step.outputs, _apply(step.operation, given), strict=True):
            if node.is_float:  # conditions and indices stay as the true values made them
                node.value = value
    return [node.value for node in results]


def _run(trace: Any, inputs: Sequence[_Node], steps: list[_Step]) -> list[_Node]:
    """Work out a trace's results, and add its operations, and those of its calls, to `steps`."""
    jaxpr = trace.jaxpr
    given = [*map(_Node, trace.consts), *inputs]
    nodes = dict(zip([*jaxpr.constvars, *jaxpr.invars], given, strict=True))

    def read(atoms: Sequence[Any]) -> list[_Node]:
        return [_Node(atom.val) if isinstance(atom, Literal) else nodes[atom] for atom in atoms]

    for operation in jaxpr.eqns:
        taken = read(operation.invars)
        if operation.primitive.name == "jit":
            made = _run(operation.params["jaxpr"], taken, steps)
        else:
            made = list(map(_Node, _apply(operation, [node.value for node in taken])))
            steps.append(_Step(operation, taken, made))
        nodes.update(zip(operation.outvars, made, strict=True))
    return read(jaxpr.outvars)


def _apply(operation: Any, values: Sequence[Any]) -> list[Any]:
    primitive = operation.primitive
    with operation.ctx.manager:
        result = primitive.bind(*values, **primitive.get_bind_params(operation.params))
    return list(result) if primitive.multiple_results else [result]


def _is_linear(operation: Any) -> bool:
    """Whether its slopes are finite whatever it is given, so that its inputs can stay."""
    if (name := operation.primitive.name) == "mul":
        return any(np.isfinite(getattr(atom, "val", np.nan)).all() for atom in operation.invars)
    return name in _MOVING or name in ("add", "convert_element_type", "neg", "sub")


def _masks_of_inputs(step: _Step) -> list[Mask]:
    """For each input, the elements that the needed outputs are made of."""
    name, masks = step.operation.primitive.name, [node.mask for node in step.outputs]
    if name in _GATHERING:
        return _gathered(step)
    if any(mask is True for mask in masks) or name in _EACH_ELEMENT:
        return [masks[0] if name in _EACH_ELEMENT else True] * len(step.inputs)
    if name == "dot_general":
        return list(_multiplied(step))
    some = functools.reduce(jnp.logical_or, [mask.any() for mask in masks if mask is not None])
    return [some] * len(step.inputs)


def _gathered(step: _Step) -> list[Mask]:
    floats = [node for node in step.inputs if node.is_float]

    def run(*values: Any) -> list[Any]:
        each = iter(values)
        given = [next(each) if node.is_float else node.value for node in step.inputs]
        return _apply(step.operation, given)

    outputs, pull = jax.vjp(run, *(jnp.ones_like(node.value) for node in floats))
    masks = (False if node.mask is None else node.mask for node in step.outputs)
    slopes = iter(pull(list(map(jnp.full_like, outputs, masks))))
    return [next(slopes) > 0 if node.is_float else True for node in step.inputs]


def _multiplied(step: _Step) -> Iterator[Mask]:
    """A product's axes are the shared ones, then the left side's own, then the right side's."""
    mask: Mask = step.outputs[0].mask
    summed, shared = step.operation.params["dimension_numbers"]
    start = first_own = len(shared[0])
    for node, its_summed, its_shared in zip(step.inputs, summed, shared, strict=True):
        shape = np.shape(node.value)
        own = [axis for axis in range(len(shape)) if axis not in (*its_summed, *its_shared)]
        kept = (*range(first_own), *range(start, start := start + len(own)))
        part = mask.any(tuple(axis for axis in range(mask.ndim) if axis not in kept))
        axes = [*its_shared, *own]
        yield jax.lax.broadcast_in_dim(part.transpose(np.argsort(axes)), shape, sorted(axes))


def _reduced_to(mask: Mask, shape: tuple[int, ...]) -> Mask:
    """The mask of an array of this shape, from that of what it was broadcast to."""
    if mask is True:
        return True
    spread = tuple(axis for axis in range(mask.ndim) if not shape or shape[axis] == 1)
    return jnp.broadcast_to(mask.any(spread, keepdims=bool(shape)) if spread else mask, shape)
