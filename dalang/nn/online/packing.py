"""A model's whole state as one vector, and the one-sample programs that work on it.

Every array that crosses into a compiled call costs about as much as a small step's arithmetic. So
the state goes in as one vector and the sample as another, and it stays packed between calls.
"""

import functools
import itertools
import struct
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dalang.nn.backend import programs, runtime
from dalang.nn.backend.kernels import apart, home, platform, small_program, sum_of_squares
from dalang.nn.backend.runtime import Tensor
from dalang.nn.backend.trees import Layout, Slot, join, leaves, map_leaves
from dalang.nn.inputs.batches import Batch
from dalang.nn.layers import Gate, Mode, Tree
from dalang.nn.layers.core.updates import gradient_to_check
from dalang.nn.model.model import State
from dalang.nn.predict.prediction import in_own_units
from dalang.nn.train.step import Forward, Step

_CACHE_LINE = 16  # words; a vector that starts on one is quicker to read and write
_WORTH_SKIPPING = 1 << 14  # weights; updating fewer is quicker than branching
_ROW_WEIGHT = 2.0**-63  # so weighted, only a value that the checks refuse has an infinite square


def pack(state: State) -> tuple[Layout, Tensor]:
    """The vector, on the device. Its first word tells whether the step that made it was finite."""
    runtime.start()
    import jax

    contents = (np.ones(1, np.int32), state)
    layout = Layout(contents, _CACHE_LINE)
    packed = np.zeros(layout.size, np.int32)
    for slot, part in zip(layout.slots(), leaves(contents), strict=True):
        packed[slot.start : slot.stop] = part.ravel().view(np.int32)
    return layout, jax.device_put(packed, home(layout.size))


def soundness_reader(size: int) -> Callable[[Tensor], Any]:
    """A function that gives a packed vector's first word, in a sequence."""
    # On the CPU it is read where it lies; wrapping it for NumPy takes a microsecond longer.
    if home(size) or platform() == "cpu":
        return struct.Struct("i").unpack_from
    return lambda packed: np.asarray(packed[:1])


def unpack(layout: Layout, packed: Tensor) -> State:
    state: State = layout.split_bits(packed)[1]
    return state


def with_sample(step: Step, state: State, layout: Layout, row: Tensor) -> tuple[State, Batch]:
    """The state once it has seen a sample, and the batch: that row, and any replayed below it."""
    import jax

    if row.ndim == 1:
        batch = layout.split(row)
        return step.observing(state, batch), batch
    batch = map_leaves(lambda part: part[:, 0], jax.vmap(layout.split)(row))
    return step.observing(state, layout.split(row[0])), batch


@programs.shared
def learner(
    step: Step, state_layout: Layout, batch_layout: Layout, draws: int
) -> Callable[..., Any]:
    learn = staged(step, state_layout, batch_layout)
    row_shape = (1 + draws, batch_layout.size) if draws else (batch_layout.size,)
    return small_program(
        lambda kernel, *vectors: kernel(lambda *given: learn(*given)[0], *vectors),
        np.empty(state_layout.size, np.int32),
        np.empty(row_shape, np.float32),
    )


def staged(step: Step, state_layout: Layout, batch_layout: Layout) -> Callable[..., Any]:
    """A Step on packed vectors. Its stages are kept apart: XLA merges them into slower loops."""
    import jax
    import jax.numpy as jnp

    layout, layers = step.forward.layout, step.forward.network.layers

    def slice_weights(packed: Tensor) -> list[Tensor]:
        weights = unpack(state_layout, packed).weights
        return [weights[slot.start : slot.stop] for slot in layout.slots()]

    def measure(params: list[Tree], packed: Tensor, row: Tensor) -> tuple[Any, ...]:
        state, batch = with_sample(step, unpack(state_layout, packed), batch_layout, row)
        loss, grads, changes = step.layer_gradients(params, state, batch)
        scales = {"input_scales": state.input_scales, "target_scales": state.target_scales}
        return loss, grads, changes | scales

    def is_sound(loss: Tensor, grads: list[Tree], row: Tensor) -> Tensor:
        # A sum of squares is finite only if every term is, and it is the quickest such test.
        terms = [part.ravel() for part in leaves((grads, row * _ROW_WEIGHT))]
        return jnp.isfinite(loss + sum_of_squares(terms)).astype("int32")

    def update(packed: Tensor, checked: Any, gradient: Tensor, changes: dict[str, Any]) -> Tensor:
        state = unpack(state_layout, packed)._replace(**changes)
        # Each part is written straight into its place, which saves the copy that joining makes.
        # Unless the zeros are kept apart, XLA turns the first write into a slower padding.
        result = apart(lambda: jnp.zeros(packed.shape, packed.dtype))
        parts = leaves((is_sound(*checked), step.update(state, gradient)))
        for slot, part in zip(state_layout.slots(), parts, strict=True):
            result = jax.lax.dynamic_update_slice(result, part.ravel().view("int32"), (slot.start,))
        return result

    def update_part(
        used: list[Slot], packed: Tensor, checked: Any, gradient: Tensor, changes: dict[str, Any]
    ) -> Tensor:
        """As `update`, given the gradient of only the `used` weights. The rest is just copied."""

        def cut(x: Tensor) -> Tensor:
            return join(jnp, [x[slot.start : slot.stop] for slot in used]) if x.ndim else x

        state = unpack(state_layout, packed)._replace(**changes)
        state = state._replace(weights=cut(state.weights), moments=map_leaves(cut, state.moments))
        parts = leaves(step.move(state, gradient, used))
        # Writing into `packed` itself would make XLA copy it for each part.
        sound = is_sound(*checked)
        result = apart(lambda a, b: jnp.where(jnp.arange(packed.size) == 0, a, b), sound, packed)
        for slot, part in zip(list(state_layout.slots())[1:], parts, strict=True):
            bits, taken = part.ravel().view("int32"), 0
            for span in used if part.shape != slot.shape else [Slot(0, part.size, (), None)]:
                piece = bits[taken : (taken := taken + span.stop - span.start)]
                result = jax.lax.dynamic_update_slice(result, piece, (slot.start + span.start,))
        return result

    def learn(packed: Tensor, row: Tensor) -> tuple[Tensor, Tensor]:
        params = layout.arrange(apart(slice_weights, packed))
        loss, grads, changes = apart(measure, params, packed, row)
        checked = (loss, list(map(gradient_to_check, layers, grads)), row)

        flags = step.resting(params, changes["stats"])
        always = [flag is False for flag in flags]
        used = list(itertools.compress(layout.slots(), always))

        def updated(function: Callable[..., Tensor], parts: Iterable[Tensor]) -> Tensor:
            gradient = apart(functools.partial(join, jnp), [part.ravel() for part in parts])
            return apart(function, packed, checked, gradient, changes)

        gated = layout.size - sum(slot.stop - slot.start for slot in used)
        if gated < _WORTH_SKIPPING or step.optimizer_kind == "online_newton":  # it mixes weights
            return updated(update, leaves(grads)), loss
        # Behind closed gates, the optimizer would cost more than the layers that were skipped.
        return jax.lax.cond(
            jnp.stack([flag for flag in flags if flag is not False]).all(),
            lambda: updated(
                functools.partial(update_part, used), itertools.compress(leaves(grads), always)
            ),
            lambda: updated(update, leaves(grads)),
        ), loss

    return learn


@dataclass(frozen=True)
class _Late(Mapping[str, Any]):
    """One layer's arrays, cut from the packed vector at the point where they are read."""

    trees: Callable[[], Sequence[Tree]]
    place: int

    def __getitem__(self, name: str) -> Any:
        return self.trees()[self.place][name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.trees()[self.place])

    def __len__(self) -> int:
        return len(self.trees()[self.place])


def predicting(forward: Forward, state_layout: Layout, input_layout: Layout) -> Callable[..., Any]:
    def by_layer(trees: Callable[[], Sequence[Tree]]) -> tuple[Any, ...]:
        """What is cut out ahead of a gate's branch is copied, even if the gate is closed."""
        pairs = enumerate(zip(forward.network.layers, trees(), strict=True))
        return tuple(_Late(trees, i) if type(layer) is Gate else own for i, (layer, own) in pairs)

    def predict(packed: Tensor, row: Tensor) -> list[Tensor]:
        unpacked = functools.partial(unpack, state_layout, packed)
        params = by_layer(lambda: forward.layout.split(unpacked().weights))
        state = unpacked()._replace(stats=by_layer(lambda: unpacked().stats))
        outputs, _ = forward.run(params, state, Mode(), input_layout.split(row))
        return list(map(in_own_units, outputs, state.target_scales, [None] * len(outputs)))

    return predict


@programs.shared
def predictor(forward: Forward, state_layout: Layout, input_layout: Layout) -> Callable[..., Any]:
    predict = predicting(forward, state_layout, input_layout)
    return small_program(
        lambda kernel, *vectors: kernel(predict, *vectors),
        np.empty(state_layout.size, np.int32),
        np.empty(input_layout.size, np.float32),
    )
