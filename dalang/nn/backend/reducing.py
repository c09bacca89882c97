"""Taking the reductions out of a small program.

For each one, XLA's runtime makes three buffers at every call, which takes far longer than to add a
few numbers. A short chain of additions needs none, and nor does a product with a vector of ones.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
from jax import Array
from jax.extend.core import ClosedJaxpr, jaxpr_as_fun

Function: TypeAlias = Callable[..., Any]

_LONGEST_CHAIN = 16  # terms; the code grows with their number
_FOLDS = 8
_LONGEST_PRODUCT = 1 << 11  # terms; beyond that, laying them out takes longer than the buffers
_PAIRWISE: dict[str, Function] = {
    "reduce_sum": jnp.add,
    "reduce_max": jnp.maximum,
    "reduce_min": jnp.minimum,
    "reduce_or": jnp.bitwise_or,
    "reduce_and": jnp.bitwise_and,
}


def without_reductions(function: Function, apart: Function) -> Function:
    """The same function, up to rounding. `apart` calls one that XLA must leave as it is."""

    @functools.cache  # a part that is called twice is still compiled once
    def inside(part: Any) -> Any:
        return ClosedJaxpr(part.jaxpr.replace(eqns=list(map(changed, part.eqns))), part.consts)

    def changed(step: Any) -> Any:
        if other := _other_form(step, apart):
            (call,) = jax.make_jaxpr(jax.jit(other))(*(x.aval for x in step.invars)).eqns
            return call.replace(invars=step.invars, outvars=step.outvars)
        nested = {name: x for name, x in step.params.items() if _holds_program(x)}
        return step.replace(params=step.params | jax.tree.map(inside, nested))

    def run(*given: Any) -> Any:
        whole, result = jax.make_jaxpr(function, return_shape=True)(*given)
        found = jaxpr_as_fun(inside(whole))(*jax.tree.leaves(given))
        return jax.tree.unflatten(jax.tree.structure(result), found)

    return run


def _holds_program(param: Any) -> bool:
    return isinstance(param[0] if isinstance(param, tuple) and param else param, ClosedJaxpr)


def _other_form(step: Any, apart: Function) -> Function | None:
    if (name := step.primitive.name) not in (*_PAIRWISE, "dot_general"):
        return None
    given, out = [x.aval for x in step.invars], step.outvars[0].aval
    count = out.size and given[0].size // out.size
    multiplies = 1 < count <= _LONGEST_PRODUCT and all(x.dtype == "float32" for x in (*given, out))
    if name == "dot_general":  # XLA makes a reduction of one that gives a single number
        is_inner = multiplies and out.size == 1 and all(count in x.shape for x in given)
        return (lambda a, b: _inner(apart, a, b).reshape(out.shape)) if is_inner else None
    axes = step.params["axes"]

    def terms(x: Array) -> Array:
        return jnp.moveaxis(x, axes, range(len(axes))).reshape(count, -1)

    def total(x: Array) -> Array:
        ones = jnp.ones(count, x.dtype)
        if out.size == 1:
            return _inner(apart, x, ones).reshape(out.shape)
        factors = (terms(x).T, ones) if min(axes) else (ones, terms(x))
        sums: Array = apart(jnp.matmul, *factors)
        return sums.reshape(out.shape)

    def chained(x: Array) -> Any:
        rows = terms(x).T
        while (length := rows.shape[1]) > _LONGEST_CHAIN:  # a term may count twice in these
            rows, width = apart(lambda same: same, rows), math.ceil(length / _FOLDS)
            starts = (min(fold * width, length - width) for fold in range(_FOLDS))
            rows = functools.reduce(_PAIRWISE[name], (rows[:, at : at + width] for at in starts))
        if count > _LONGEST_CHAIN:
            rows = apart(lambda same: same, rows)
        return functools.reduce(_PAIRWISE[name], rows.T).reshape(out.shape)

    if name == "reduce_sum" and count > _LONGEST_CHAIN:
        return total if multiplies else None
    return chained if count > 1 else None


def _inner(apart: Function, a: Array, b: Array) -> Array:
    """XLA turns a product with one row into a reduction, but leaves one with two rows as it is."""
    both: Array = apart(jnp.matmul, jnp.stack([a.ravel()] * 2), b.ravel())
    return both[0]
