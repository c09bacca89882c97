"""What layers over sequences share: shape checks, and reading a mask."""

from collections.abc import Sequence

from jax import Array

from dalang.base.wording import counted
from dalang.nn.layers.core.base import AxesMisfit, Misfit, Shape, shown

NO_STEPS = (
    "samples need an axis of steps: give an earlier recurrent layer sequences = true, "
    "or X the size samples x steps x channels"
)


def steps_of(shape: Shape, channels: int, call: str, source: int = 0) -> int | None:
    """The length of a sequence of `channels`. `call` makes the layer, with {} for the channels."""
    if len(shape) < 2:
        hint = NO_STEPS
    elif len(shape) > 2:
        hint = f"put reshape_layer(-1, {shape[-1] or channels}) before it"
    elif shape[1] not in (None, channels):
        hint = f"write {call.format(shape[1])}"
    else:
        return shape[0]
    misfit = Misfit if len(shape) == 2 else AxesMisfit
    raise misfit(f"steps x {counted(channels, 'channel')}", shown(shape), hint, source=source)


def require_mask(shapes: Sequence[Shape], place: int, steps: int | None) -> None:
    """If there is an input at this place, it must have one value a step, in a row or a column."""
    if place == len(shapes):
        return
    shape = shapes[place]
    if not shape or shape[1:] not in ((), (1,)) or (steps and shape[0] not in (None, steps)):
        raise Misfit(
            f"a mask with one value for each of {counted(steps, 'step') if steps else 'the steps'}",
            shown(shape),
            f"give it the size samples x {steps or 'steps'}, with false where there is padding"
            + "; or, if it is no mask, join the nodes with concat_layer()" * (len(shape) > 1),
            source=place,
        )


def require_masked_steps(shapes: Sequence[Shape]) -> None:
    """A second input is a mask, so the first must be a sequence of as many steps."""
    if len(shapes) > 1:
        if len(shapes[0]) != 2:
            raise Misfit("steps x channels beside a mask", shown(shapes[0]))
        require_mask(shapes, 1, shapes[0][0])


def real_steps(mask: Array) -> Array:
    """A batch's mask as samples x steps x 1, true where there is no padding."""
    return mask.reshape(mask.shape[0], -1, 1) != 0
