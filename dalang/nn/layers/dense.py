"""The fully connected layer."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dalang.base.random import Generator
from dalang.nn.backend.kernels import apart, times, times_transposed
from dalang.nn.backend.runtime import Tensor
from dalang.nn.functions.activations import Activation
from dalang.nn.functions.initializers import first_weights
from dalang.nn.layers.core.base import Layer, Mode, Shape, Tree, activate, require_width


@dataclass(frozen=True)
class Dense(Layer):
    """`activation(x w + b)` over the last axis."""

    kind = "dense"
    keeps_steps = True

    in_dim: int
    out_dim: int
    activation: Activation = "none"
    init: str | None = None

    def init_params(self, generator: Generator) -> Tree:
        w = first_weights(generator, self.in_dim, self.out_dim, self.activation, self.init)
        return {"w": w, "b": np.zeros(self.out_dim)}

    def telltales(self, grads: Tree) -> Tree:
        return {"b": grads["b"]}  # that of `w` is this, times the input

    def out_shape(self, *shapes: Shape) -> Shape:
        shape = require_width(f"dense_layer({{}}, {self.out_dim})", self.in_dim, *shapes)
        return (*shape[:-1], self.out_dim)

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Tensor) -> tuple[Tensor, Tree]:
        (x,) = inputs
        return activate(self.activation, project(x, params["w"]) + params["b"]), stats


def project(x: Tensor, w: Tensor, turned: Tensor | None = None) -> Tensor:
    """`x @ w` for a matrix `w`, with a faster gradient. A loop may give `w.T`, made just once."""
    return _product()(x, w, turned)


def weight_gradient(x: Tensor, upstream: Tensor) -> Tensor:
    """The gradient of `w` in `x @ w`, given that of the product."""
    import jax.numpy as jnp

    if x.size == x.shape[-1]:
        return x.reshape(-1, 1) * upstream.reshape(1, -1)
    # The axes stay apart, since merging them would gather a batch that is spread over devices.
    return jnp.tensordot(apart(lambda x: jnp.moveaxis(x, -1, 0), x), upstream, x.ndim - 1)


@functools.cache
def _product() -> Callable[..., Tensor]:
    import jax

    # JAX's own rule makes the gradient of `w` transposed, and turning it costs more than making it.
    def backward(saved: tuple[Tensor, ...], upstream: Tensor) -> tuple[Tensor, Tensor, None]:
        x, w, turned = saved
        for_x = times_transposed(upstream, w) if turned is None else times(upstream, turned)
        return for_x, weight_gradient(x, upstream), None

    product = jax.custom_vjp(lambda x, w, turned: times(x, w))
    product.defvjp(lambda x, w, turned: (times(x, w), (x, w, turned)), backward)
    return product
