"""Several networks of one design, as one layer."""

from collections.abc import Sequence
from typing import Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from dalang.base.memory import check_fits
from dalang.base.random import Generator
from dalang.nn.backend.trees import leaves, map_leaves
from dalang.nn.layers.core.base import Layer, Mode, Shape, Tree
from dalang.nn.layers.core.composite import Composite, Part


class Ensemble(Composite):
    """What `members` copies of a chain give, combined. Each array's first axis is theirs."""

    kind = "ensemble"

    layers: tuple[Layer, ...]
    members: int
    combine: Literal["mean", "concat"] = "mean"

    @property
    def in_width(self) -> int | None:
        return self.layers[0].in_width

    @property
    def last_activation(self) -> object:
        return self.layers[-1].last_activation

    @property
    def squash(self) -> None:
        """A mean of probabilities has no logits."""

    def parts(self, input_count: int) -> Sequence[Part]:
        return (Part("layers", self.layers, (0,)),)

    def out_shape(self, *shapes: Shape) -> Shape:
        shape = super().out_shape(*shapes)
        if self.combine == "mean":
            return shape
        width = shape[-1] if shape else 1
        return (*shape[:-1], width and width * self.members)

    def inner_values(self, *shapes: Shape) -> int:
        return self.members * super().inner_values(*shapes)

    def init_params(self, generator: Generator) -> Tree:
        first = super().init_params(generator)
        check_fits((self.members, 1 + sum(x.size for x in leaves(first))), "this ensemble")
        others = range(self.members - 1 if first else 0)
        return stacked([first, *(Composite.init_params(self, generator) for _ in others)])

    def init_stats(self) -> Tree:
        one = super().init_stats()
        stats: Tree = map_leaves(lambda x: np.broadcast_to(x, (self.members, *np.shape(x))), one)
        return stats

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Array) -> tuple[Array, Tree]:
        def member(params: Tree, stats: Tree, index: Array) -> tuple[Array, Tree]:
            key = None if mode.key is None else jax.random.fold_in(mode.key, index)
            return Composite.apply(self, params, stats, mode._replace(key=key), *inputs)

        outputs, stats = jax.vmap(member)(params, stats, jnp.arange(self.members, dtype="int32"))
        if self.combine == "concat":
            return (jnp.concatenate(list(outputs), -1) if outputs.ndim > 2 else outputs.T), stats
        return outputs.mean(axis=0), stats


def stacked(trees: Sequence[Tree]) -> Tree:
    """The members' arrays as an ensemble holds them."""
    columns = zip(*map(leaves, trees), strict=True)
    tree: Tree = map_leaves(lambda _: np.stack(next(columns)), trees[0])
    return tree
