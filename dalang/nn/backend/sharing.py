"""Tracing part of a program for one device's rows, where several devices share a batch.

Left to itself, XLA adds up each parameter's gradient apart, and cores take 50 µs to meet for each.
It also cannot split a loop over rows.
"""

from collections.abc import Callable
from typing import Any

import jax
from jax.flatten_util import ravel_pytree


def is_dealt_out(x: jax.Array) -> bool:
    """Whether several devices take equal parts of its rows, outside `on_own_rows`."""
    mesh = jax.typeof(x).sharding.mesh
    return bool(mesh.auto_axes) and len(x) % mesh.size == 0


def has_typed_split(x: jax.Array) -> bool:
    """Whether a host has split it over explicit axes. JAX then refuses most changes of shape."""
    return any(jax.typeof(x).sharding.spec)


def on_own_rows(function: Callable[..., Any], batch: Any, params: Any) -> tuple[Any, Any]:
    """`function(batch, params)` on each device. All gradients of `params` take one meeting.

    It must give a pair: arrays with its rows, which are joined, and arrays that all find alike.
    """
    mesh = jax.typeof(jax.tree.leaves(batch)[0]).sharding.mesh
    specs: Any = (jax.P(mesh.auto_axes), jax.P())
    vector, split = ravel_pytree(params)

    def each(batch: Any, vector: jax.Array) -> Any:
        return function(batch, split(vector))

    mapped = jax.shard_map(each, mesh=mesh, in_specs=specs, out_specs=specs, check_vma=False)
    return tuple(mapped(batch, vector))


def total(x: Any) -> Any:
    """Inside `on_own_rows`, the sum of each device's `x`. Elsewhere it is the only one."""
    return jax.lax.psum(x, jax.sharding.get_abstract_mesh().manual_axes)


def of_each(x: jax.Array) -> jax.Array:
    """As `total`, with each device's `x` along a new first axis."""
    axes = jax.sharding.get_abstract_mesh().manual_axes
    return jax.lax.all_gather(x, axes) if axes else x[None]
