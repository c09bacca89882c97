"""A recurrent layer's loop over steps, in the form that XLA runs and differentiates fastest."""

import functools
from typing import Any, ClassVar, Protocol, TypeAlias

import jax
import jax.numpy as jnp
from jax import Array

from dalang.nn.backend.gradients import product, turned, weight_gradient

Memory: TypeAlias = tuple[Array, ...]
"""What one step hands to the next. The first array is the step's output."""


class Cell(Protocol):
    memories: ClassVar[int]

    @property
    def sequences(self) -> bool:
        """Whether every step's output is wanted, or just the last."""

    def advance(self, sums: Array, memory: Memory) -> Memory:
        """One step, from `x w + b` with `h u` added to its last columns."""


def recur(cell: Cell, w: Array, b: Array, u: Array, x: Array, real: Array | None) -> Array:
    """Run a cell along the first axis of `x`. Where `real` is false, its memory stays as it is."""
    # One product for all steps. Adding `b`, and summing its gradient, would each take as long.
    with_ones = jnp.concatenate([x, jnp.ones_like(x[..., :1])], axis=-1)
    return _looped(cell, u, product(with_ones, jnp.concatenate([w, b[None]])), real)


def gate(x: Array) -> Array:
    """The sigmoid, by way of tanh, which is cheaper. A gate needs no tiny values."""
    return 0.5 * jnp.tanh(0.5 * x) + 0.5


def with_recurrence(xw: Array, hu: Array) -> Array:
    """`xw`, with `h u` added to its last columns."""
    unreached = xw.shape[-1] - hu.shape[-1]
    if unreached:  # neither an empty array nor `pad` can be exported to ONNX
        hu = jnp.concatenate([jnp.zeros_like(xw[:, :unreached]), hu], axis=-1)
    return xw + hu


def _loop(cell: Cell, u: Array, projected: Array, real: Array | None) -> tuple[Array, Array]:
    """What `recur` gives, and the output from before each step."""
    # The gradient keeps only each tanh: the rest is quicker to work out again than to store.
    advance = jax.checkpoint(
        cell.advance, prevent_cse=False, policy=lambda made_by, *_, **__: made_by.name == "tanh"
    )

    times_u, back = jax.custom_vjp(lambda h, u, _: h @ u), turned(u)  # once, not at each step
    times_u.defvjp(lambda h, u, back: (h @ u, back), lambda back, slope: (slope @ back, None, None))

    def step(before: Memory, given: Any) -> tuple[Memory, Any]:
        xw, is_real = given
        after = advance(with_recurrence(xw, times_u(before[0], u, back)), before)
        if is_real is not None:
            after = jax.tree.map(functools.partial(jnp.where, is_real), after, before)
        return after, (after[0] if cell.sequences else None, before[0])

    blank = jnp.zeros((projected.shape[1], len(u)), projected.dtype)
    last, (outputs, earlier) = jax.lax.scan(step, (blank,) * cell.memories, (projected, real))
    return outputs if cell.sequences else last[0], earlier


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _looped(cell: Cell, u: Array, projected: Array, real: Array | None) -> Array:
    """Finds the gradient of `u` in one product after the loop, not in a small one at each step.

    Devices that share a batch then also need not meet at each step.
    """
    return _loop(cell, u, projected, real)[0]


def _forward(cell: Cell, u: Array, projected: Array, real: Array | None) -> tuple[Array, Any]:
    out, pull_back, earlier = jax.vjp(lambda x: _loop(cell, u, x, real), projected, has_aux=True)
    return out, (u, pull_back, earlier)


def _backward(cell: Cell, saved: Any, upstream: Array) -> tuple[Array, Array, None]:
    u, pull_back, earlier = saved
    (slopes,) = pull_back(upstream)
    return weight_gradient(earlier, slopes[..., -u.shape[-1] :]), slopes, None


_looped.defvjp(_forward, _backward)
