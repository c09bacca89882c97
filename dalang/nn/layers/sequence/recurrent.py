"""Layers that read a sequence step by step. Their gates lie in the same order as PyTorch's."""

from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from dalang.base.memory import check_fits
from dalang.base.random import Generator
from dalang.nn.backend.recurring import Memory, gate, recur, with_recurrence
from dalang.nn.functions.initializers import orthogonal, xavier
from dalang.nn.layers.core.base import Layer, Mode, Shape, Tree
from dalang.nn.layers.core.steps import real_steps, require_mask, steps_of
from dalang.nn.layers.sequence.carrying import NotStepwise


class Recurrent(Layer):
    """What the cells share: `x w + b` for all steps at once, then `h u` and the gates in a loop.

    A second input masks the padding, over which the memory is handed on as it is.
    """

    takes_nodes = (1, 2)
    mask_place = 1
    gates: ClassVar[int]
    memories: ClassVar[int] = 1

    in_dim: int
    hidden: int
    sequences: bool = False
    bidirectional: bool = False

    @property
    def keeps_steps(self) -> bool:
        return self.sequences

    def advance(self, sums: Array, memory: Memory) -> Memory:
        """One step, from `x w + b` with `h u` added to its last columns."""
        raise NotImplementedError

    def input_weights(self, params: Tree) -> tuple[Array, Array]:
        return params["w"], params["b"]

    def init_biases(self) -> Tree:
        return {"b": np.zeros(self.gates * self.hidden)}

    def init_params(self, generator: Generator) -> Tree:
        shape = (self.in_dim + self.hidden, self.gates * self.hidden)
        check_fits(shape, f"a layer with {shape[0]} x {shape[1]} weights")

        def one_way() -> Tree:
            w = xavier(generator, self.in_dim, self.gates * self.hidden)
            u = [orthogonal(generator, self.hidden, self.hidden) for _ in range(self.gates)]
            return {"w": w, "u": np.hstack(u), **self.init_biases()}

        return {"forward": one_way(), "backward": one_way()} if self.bidirectional else one_way()

    def out_shape(self, *shapes: Shape) -> Shape:
        steps = steps_of(shapes[0], self.in_dim, f"{self.kind}_layer({{}}, {self.hidden})")
        require_mask(shapes, 1, steps)
        width = self.hidden * (1 + self.bidirectional)
        return (steps, width) if self.sequences else (width,)

    def inner_values(self, *shapes: Shape) -> int:
        return (shapes[0][0] or 1) * self.gates * self.hidden * (1 + self.bidirectional)

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Array) -> tuple[Array, Tree]:
        steps = [x.swapaxes(0, 1) for x in (inputs[0], *map(real_steps, inputs[1:]))]
        if self.bidirectional:
            # The input is flipped, since a loop that runs in reverse cannot be exported to ONNX.
            back = self._read(params["backward"], *(x[::-1] for x in steps))
            both = [self._read(params["forward"], *steps), back[::-1] if self.sequences else back]
            out = jnp.concatenate(both, axis=-1)
        else:
            out = self._read(params, *steps)
        return out.swapaxes(0, 1) if self.sequences else out, stats

    def carried(self, channels: int) -> tuple[int, int]:
        if self.bidirectional:
            raise NotStepwise(
                self, "is bidirectional, so it needs the steps to come", "train one that is not"
            )
        return 1, self.memories * self.hidden

    def resume(self, params: Tree, before: Array, x: Array, real: Array) -> tuple[Array, Array]:
        def step(row: Array, given: tuple[Array, Array]) -> tuple[Array, Array]:
            memory = tuple(jnp.split(row, self.memories, axis=-1))
            after = self.advance(with_recurrence(given[0][None], memory[0] @ params["u"]), memory)
            return jnp.where(given[1], jnp.concatenate(after, axis=-1), row), after[0]

        w, b = self.input_weights(params)
        xw = x[0] @ w + b
        if len(xw) == 1:  # ONNX then needs no loop
            row, out = step(before, (xw[0], real[0]))
            return out[None] if self.sequences else out, row[0]
        row, outs = jax.lax.scan(step, before, (xw, real))
        return outs.swapaxes(0, 1) if self.sequences else outs[-1], row[0]

    def _read(self, params: Tree, x: Array, real: Array | None = None) -> Array:
        """Every step's output, or the last, for an input with its steps on the first axis."""
        return recur(self, *self.input_weights(params), params["u"], x, real)


class Rnn(Recurrent):
    """The simple recurrent layer (Elman 1990)."""

    kind = "rnn"
    gates = 1

    def advance(self, sums: Array, memory: Memory) -> Memory:
        return (jnp.tanh(sums),)


class Lstm(Recurrent):
    """Long short-term memory (Hochreiter and Schmidhuber 1997), with a forget gate."""

    kind = "lstm"
    gates = 4
    memories = 2

    def advance(self, sums: Array, memory: Memory) -> Memory:
        write, keep, news, show = jnp.split(sums, 4, axis=-1)
        cell = gate(keep) * memory[1] + gate(write) * jnp.tanh(news)
        return gate(show) * jnp.tanh(cell), cell


class Gru(Recurrent):
    """The gated recurrent unit (Cho et al. 2014), which resets after the product."""

    kind = "gru"
    gates = 3

    def init_biases(self) -> Tree:
        return {**super().init_biases(), "b_reset": np.zeros(self.hidden)}

    def advance(self, sums: Array, memory: Memory) -> Memory:
        x_news, reset, keep, h_news = jnp.split(sums, 4, axis=-1)
        news = jnp.tanh(x_news + gate(reset) * h_news)
        return (news + gate(keep) * (memory[0] - news),)

    def input_weights(self, params: Tree) -> tuple[Array, Array]:
        """The input's part of the news comes first, out of the reach of `h u` and the reset."""
        w, b = (jnp.roll(params[name], self.hidden, axis=-1) for name in "wb")
        w = jnp.concatenate([w, jnp.zeros_like(w[:, : self.hidden])], axis=-1)
        return w, jnp.concatenate([b, params["b_reset"]])


CELLS: dict[str, type[Recurrent]] = {cell.kind: cell for cell in (Rnn, Lstm, Gru)}
