"""Layers that run only while a signal is strong."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from dalang.nn.backend.kernels import PORTABLE
from dalang.nn.layers.core.base import MOST_AXES, Layer, Misfit, Mode, Shape, Tree
from dalang.nn.layers.core.composite import Composite, Part
from dalang.nn.layers.core.inputs import OwnInput, own_input
from dalang.nn.layers.core.marker import present

_ROUNDING = 1e-6  # a signal that is at the threshold must not be rounded to above it


class Gate(Composite):
    """`layers(payload)` where the signal's RMS is above the threshold, and zeros elsewhere.

    Its statistic `open` tells whether it let any sample of the latest training batch through.
    """

    kind = "gate"
    runs_on_own_rows = False  # it counts the rows that pass
    takes_nodes = (2, 2)

    layers: tuple[Layer, ...]
    threshold: float

    def parts(self, input_count: int) -> Sequence[Part]:
        return (Part("layers", self.layers, (1,)),)

    def may_lack(self, place: int) -> bool:
        return place == 1

    def own_input(self, place: int) -> OwnInput | None:
        return own_input(self.layers[0], 0) if place == 1 else None

    def init_stats(self) -> Tree:
        return {**super().init_stats(), "open": np.zeros(())}

    def was_skipped(self, stats: Tree) -> Array:
        return jnp.equal(stats["open"], 0)

    def out_shape(self, *shapes: Shape) -> Shape:
        signal, payload = shapes
        if not signal or (not payload and self.index_count(1) is None):
            raise Misfit("an array", "a bare number", source=shapes.index(()))
        if 0 not in payload:
            return super().out_shape(*shapes)
        for axes in range(1, MOST_AXES + 1):
            try:
                shape = super().out_shape(signal, (None,) * axes)
            except Misfit:
                continue
            if None not in shape:
                return shape
        raise Misfit(
            None,
            "cannot tell how many zeros to give for `none` before it has learned from a payload",
            "end its layers with ones that fix the size, such as flatten_layer() and dense_layer",
            source=None,
        )

    def inner_values(self, *shapes: Shape) -> int:
        return 0 if 0 in shapes[1] else super().inner_values(*shapes)

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Array) -> tuple[Array, Tree]:
        (signal, payload), (raw_signal, raw_payload) = inputs, mode.raw
        count, shape = signal.shape[0], self.out_shape(signal.shape[1:], payload.shape[1:])

        def closed() -> tuple[Array, Tree]:
            zeros = jnp.zeros((count, *shape), signal.dtype)
            return zeros, {**stats, "open": jnp.zeros_like(stats["open"])}

        if 0 in payload.shape[1:]:
            return closed()
        power = (jax.lax.stop_gradient(raw_signal.values) ** 2).reshape(count, -1).mean(axis=1)
        passing = jnp.sqrt(power) > self.threshold * (1 + _ROUNDING)
        passing &= present(raw_payload.values)
        counted = passing if mode.counted is None else passing & mode.counted

        def run(mode: Mode, payload: Array) -> tuple[Array, Tree]:
            out, new_stats = Composite.apply(self, params, stats, mode, signal, payload)
            return out, {**new_stats, "open": jnp.ones_like(stats["open"])}

        def where_passing(x: Array, other: Any) -> Array:
            return jnp.where(passing.reshape(-1, *[1] * (x.ndim - 1)), x, other)

        def opened() -> tuple[Array, Tree]:
            if count == 1:
                return run(mode, payload)
            # A closed row runs as a copy of an open one, so that no value of its own can do harm.
            given, raw = (
                where_passing(x, x[passing.argmax()]) for x in (payload, raw_payload.values)
            )
            raws = (raw_signal, raw_payload._replace(values=raw))
            out, new_stats = run(mode._replace(raw=raws, counted=counted), given)
            return where_passing(out, 0), new_stats

        if PORTABLE.get():  # an export maps one row over a batch, and `cond` would copy the weights
            return where_passing(opened()[0], 0), stats
        result: tuple[Array, Tree] = jax.lax.cond(passing.any(), opened, closed)
        return result
