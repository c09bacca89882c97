"""Layers that read a sequence step by step. Their gates lie in the same order as PyTorch's."""

import functools
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

import numpy as np

from dalang.base.memory import check_fits
from dalang.base.random import Generator
from dalang.nn.backend.kernels import apart
from dalang.nn.backend.runtime import Tensor
from dalang.nn.functions.initializers import orthogonal, xavier
from dalang.nn.layers.core.base import Layer, Mode, Shape, Tree
from dalang.nn.layers.core.steps import real_steps, require_mask, steps_of
from dalang.nn.layers.dense import project, weight_gradient

Memory: TypeAlias = tuple[Tensor, ...]
"""What one step hands to the next. The first array is the step's output."""


@dataclass(frozen=True)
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

    def advance(self, sums: Tensor, memory: Memory) -> Memory:
        """One step, from its input's projection with `h u` added to the last columns."""
        raise NotImplementedError

    def projection(self, params: Tree, x: Tensor) -> Tensor:
        return _affine(x, params["w"], params["b"])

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

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Tensor) -> tuple[Tensor, Tree]:
        import jax.numpy as jnp

        steps = [x.swapaxes(0, 1) for x in (inputs[0], *map(real_steps, inputs[1:]))]
        if self.bidirectional:
            # The input is flipped, since a loop that runs in reverse cannot be exported to ONNX.
            back = self._read(params["backward"], *(x[::-1] for x in steps))
            both = [self._read(params["forward"], *steps), back[::-1] if self.sequences else back]
            out = jnp.concatenate(both, axis=-1)
        else:
            out = self._read(params, *steps)
        return out.swapaxes(0, 1) if self.sequences else out, stats

    def _read(self, params: Tree, x: Tensor, real: Tensor | None = None) -> Tensor:
        """Every step's output, or the last, for an input with its steps on the first axis."""
        return _loop_with_gradient(self)(params["u"], self.projection(params, x), real)

    def loop(self, u: Tensor, projected: Tensor, real: Tensor | None) -> tuple[Tensor, Tensor]:
        """What `_read` gives, and the output from before each step."""
        import jax
        import jax.numpy as jnp

        unreached = projected.shape[-1] - u.shape[-1]
        # The gradient keeps only each tanh: the rest is quicker to work out again than to store.
        advance = jax.checkpoint(self.advance, prevent_cse=False, policy=_is_tanh)
        turned = apart(jnp.transpose, u)

        def step(before: Memory, given: Any) -> tuple[Memory, tuple[Tensor, Tensor]]:
            xw, is_real = given
            hu = project(before[0], u, turned)
            if unreached:  # neither an empty array nor `pad` can be exported to ONNX
                hu = jnp.concatenate([jnp.zeros_like(xw[:, :unreached]), hu], axis=-1)
            after = advance(xw + hu, before)
            if is_real is not None:
                after = tuple(jnp.where(is_real, *pair) for pair in zip(after, before, strict=True))
            return after, (after[0] if self.sequences else None, before[0])

        blank = jnp.zeros((projected.shape[1], self.hidden), projected.dtype)
        last, (outputs, earlier) = jax.lax.scan(step, (blank,) * self.memories, (projected, real))
        return outputs if self.sequences else last[0], earlier


@functools.lru_cache(maxsize=256)
def _loop_with_gradient(cell: Recurrent) -> Any:
    """Finds the gradient of `u` in one product after the loop, not in a small one at each step.

    Devices that share a batch then also need not meet at each step.
    """
    import jax

    def forward(u: Tensor, projected: Tensor, real: Tensor | None) -> tuple[Tensor, Any]:
        out, pull_back, earlier = jax.vjp(lambda x: cell.loop(u, x, real), projected, has_aux=True)
        return out, (pull_back, earlier)

    def backward(saved: Any, upstream: Tensor) -> tuple[Tensor, Tensor, None]:
        pull_back, earlier = saved
        (slopes,) = pull_back(upstream)
        return weight_gradient(earlier, slopes[..., -cell.gates * cell.hidden :]), slopes, None

    loop = jax.custom_vjp(lambda *given: cell.loop(*given)[0])
    loop.defvjp(forward, backward)
    return loop


@dataclass(frozen=True)
class Rnn(Recurrent):
    """The simple recurrent layer (Elman 1990)."""

    kind = "rnn"
    gates = 1

    def advance(self, sums: Tensor, memory: Memory) -> Memory:
        import jax.numpy as jnp

        return (jnp.tanh(sums),)


@dataclass(frozen=True)
class Lstm(Recurrent):
    """Long short-term memory (Hochreiter and Schmidhuber 1997), with a forget gate."""

    kind = "lstm"
    gates = 4
    memories = 2

    def advance(self, sums: Tensor, memory: Memory) -> Memory:
        import jax.numpy as jnp

        write, keep, news, show = jnp.split(sums, 4, axis=-1)
        cell = _gate(keep) * memory[1] + _gate(write) * jnp.tanh(news)
        return _gate(show) * jnp.tanh(cell), cell


@dataclass(frozen=True)
class Gru(Recurrent):
    """The gated recurrent unit (Cho et al. 2014), which resets after the product."""

    kind = "gru"
    gates = 3

    def init_biases(self) -> Tree:
        return {**super().init_biases(), "b_reset": np.zeros(self.hidden)}

    def advance(self, sums: Tensor, memory: Memory) -> Memory:
        import jax.numpy as jnp

        x_news, reset, keep, h_news = jnp.split(sums, 4, axis=-1)
        news = jnp.tanh(x_news + _gate(reset) * h_news)
        return (news + _gate(keep) * (memory[0] - news),)

    def projection(self, params: Tree, x: Tensor) -> Tensor:
        """The input's part of the news comes first, out of the reach of `h u` and the reset."""
        import jax.numpy as jnp

        w, b = (jnp.roll(params[name], self.hidden, axis=-1) for name in "wb")
        w = jnp.concatenate([w, jnp.zeros_like(w[:, : self.hidden])], axis=-1)
        return _affine(x, w, jnp.concatenate([b, params["b_reset"]]))


CELLS: dict[str, type[Recurrent]] = {cell.kind: cell for cell in (Rnn, Lstm, Gru)}


def _affine(x: Tensor, w: Tensor, b: Tensor) -> Tensor:
    """`x w + b` as one product. Adding `b`, and summing its gradient, would each take as long."""
    import jax.numpy as jnp

    with_ones = jnp.concatenate([x, jnp.ones_like(x[..., :1])], axis=-1)
    return project(with_ones, jnp.concatenate([w, b[None]]))


def _is_tanh(operation: Any, *shapes: Any, **settings: Any) -> bool:
    return bool(operation.name == "tanh")


def _gate(x: Tensor) -> Tensor:
    """The sigmoid, by way of tanh, which is cheaper. A gate needs no tiny values."""
    return 0.5 * x.__array_namespace__().tanh(0.5 * x) + 0.5
