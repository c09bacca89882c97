"""Multi-head attention, and the transformer block around it (Vaswani et al. 2017)."""

import math
from collections.abc import Sequence

import numpy as np
from jax import Array

from dalang.base.random import Generator
from dalang.nn.backend.gradients import product, products
from dalang.nn.functions.attention import attend
from dalang.nn.functions.initializers import Weights, first_weights
from dalang.nn.layers.core.base import Layer, Mode, Shape, Tree
from dalang.nn.layers.core.composite import Composite, Part
from dalang.nn.layers.core.steps import require_mask, steps_of
from dalang.nn.layers.dense import Dense
from dalang.nn.layers.dropout import Dropout
from dalang.nn.layers.joining import Add
from dalang.nn.layers.normalisation import LayerNorm
from dalang.nn.layers.residual import Residual


class Attention(Layer):
    """Each step of a sequence attends to its steps. A second input masks the padding."""

    kind = "attention"
    keeps_steps = True
    takes_nodes = (1, 2)
    mask_place = 1

    dim: int
    heads: int = 1
    causal: bool = False

    def init_params(self, generator: Generator) -> Tree:
        return _projections(generator, self.dim, self.dim)

    def out_shape(self, *shapes: Shape) -> Shape:
        return _same_sequence(self, shapes)

    def inner_values(self, *shapes: Shape) -> int:
        return self.heads * (shapes[0][0] or 1) ** 2

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Array) -> tuple[Array, Tree]:
        return _by_heads(params, self.heads, self.causal, inputs[0], *inputs), stats


class CrossAttention(Layer):
    """Each query attends to the steps of a context. A third input masks the context's padding."""

    kind = "cross_attention"
    keeps_steps = True
    takes_nodes = (2, 3)
    mask_place = 2

    dim: int
    context_dim: int
    heads: int = 1

    def init_params(self, generator: Generator) -> Tree:
        return _projections(generator, self.dim, self.context_dim)

    def out_shape(self, *shapes: Shape) -> Shape:
        call = "cross_attention_layer({}, {}, {})"
        heads = _sharing(self.heads, shapes[0])
        queries = steps_of(shapes[0], self.dim, call.format("{}", self.context_dim, heads))
        call = call.format(self.dim, "{}", self.heads)
        keys = steps_of(shapes[1], self.context_dim, call, source=1)
        require_mask(shapes, 2, keys)
        return (queries, self.dim)

    def inner_values(self, *shapes: Shape) -> int:
        return self.heads * (shapes[0][0] or 1) * (shapes[1][0] or 1)

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Array) -> tuple[Array, Tree]:
        return _by_heads(params, self.heads, False, *inputs), stats


class Transformer(Composite):
    """Attention, then two dense layers. Each half normalises its input, and adds to it."""

    kind = "transformer"
    keeps_steps = True
    takes_nodes = (1, 2)
    mask_place = 1

    dim: int
    heads: int
    hidden: int
    dropout: float = 0.0
    causal: bool = False

    def parts(self, input_count: int) -> Sequence[Part]:
        dropout = (Dropout(self.dropout),) if self.dropout else ()
        dense = (Dense(self.dim, self.hidden, "relu"), Dense(self.hidden, self.dim))
        attention = Attention(self.dim, self.heads, self.causal)
        return (
            Part("norm", LayerNorm(self.dim), (0,)),
            Part("attention", attention, ("norm", *range(1, input_count))),
            Part("dropout", dropout, ("attention",)),
            Part("sum", Add(), (0, "dropout")),
            Part("feedforward", Residual((LayerNorm(self.dim), *dense, *dropout)), ("sum",)),
        )

    def out_shape(self, *shapes: Shape) -> Shape:
        return _same_sequence(self, shapes)


def _same_sequence(layer: Attention | Transformer, shapes: Sequence[Shape]) -> Shape:
    call = f"{layer.kind}_layer({{}}, {_sharing(layer.heads, shapes[0])})"
    steps = steps_of(shapes[0], layer.dim, call)
    require_mask(shapes, 1, steps)
    return (steps, layer.dim)


def _sharing(heads: int, shape: Shape) -> int:
    """For a hint: a number of heads that can share this shape's channels."""
    return math.gcd(heads, *filter(None, shape[-1:]))


def _projections(generator: Generator, dim: int, context_dim: int) -> Tree:
    def weights(in_dim: int) -> Weights:
        return first_weights(generator, in_dim, dim, "none", None)

    return {
        "query": {"w": weights(dim), "b": np.zeros(dim)},
        # A bias here would move all of a query's scores alike, and the softmax would cancel it.
        "key": {"w": weights(context_dim)},
        "value": {"w": weights(context_dim), "b": np.zeros(dim)},
        "output": {"w": weights(dim), "b": np.zeros(dim)},
    }


def _by_heads(
    params: Tree, heads: int, causal: bool, x: Array, context: Array, mask: Array | None = None
) -> Array:
    def projected(name: str, source: Array) -> Array:
        own: dict[str, Array] = params[name]
        return product(source, own["w"]) + own.get("b", 0)

    def split(name: str, source: Array) -> Array:
        return projected(name, source).reshape(*source.shape[:2], heads, -1).swapaxes(1, 2)

    allowed = None if mask is None else mask.reshape(len(mask), 1, 1, -1) != 0
    parts = split("query", x), split("key", context), split("value", context)
    found, _ = attend(*parts, allowed, causal, products)
    return projected("output", found.swapaxes(1, 2).reshape(x.shape))
