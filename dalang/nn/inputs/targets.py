"""Checking the caller's targets against an output's shape."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.wording import counted, sizes
from dalang.nn.inputs.checks import as_numbers, check_finite
from dalang.nn.layers import Shape
from dalang.nn.model.model import Output

_LONE_SAMPLE = (
    "X counts as one sample; many need an axis of their own, as in samples x steps x channels"
)


def without_gaps(given: Any, count: int) -> tuple[NDArray[Any] | None, NDArray[np.bool_]]:
    """One of several targets, and which samples lack it: those with None, or with only NaN.

    They get another sample's target, so that they are no label and no fault. None if all lack it.
    """
    if isinstance(given, list):
        gaps = np.array([item is None for item in given], bool)
        other = next((item for item in given if item is not None), math.nan)
        y = np.asarray([other if item is None else item for item in given])
    else:
        y, gaps = np.asarray(math.nan if given is None else given), np.zeros(count, bool)
    if y.shape[:1] != (count,):
        lacking = given is None or (count == 1 and y.dtype.kind == "f" and np.isnan(y).all())
        return None if lacking else y, np.full(count, lacking)
    if y.dtype.kind == "f":
        gaps |= np.isnan(y).reshape(count, -1).all(axis=1)
    if gaps.any():
        y = y[np.where(gaps, gaps.argmin(), np.arange(count))]
    return None if gaps.all() else y, gaps


def target_shape(output: Output, shape: Shape) -> Shape:
    """Of one sample's target, for an output of this shape."""
    labelled = output.classes is not None and not output.independent
    return shape[:-1] if labelled and shape[-1] != 1 else shape


def read_target(
    output: Output,
    y: NDArray[Any],
    count: int,
    shape: Shape,
    title: str,
    one: bool,
    real: NDArray[np.bool_] | None,
) -> NDArray[Any]:
    """Y in exactly the shape that the loss needs, so that it can never broadcast.

    Whatever stands at a step that is not `real` is replaced, so that it is no label and no fault.
    """
    labelled = output.classes is not None and not output.independent
    wanted = target_shape(output, shape)
    if y.dtype.kind == "U" and not labelled:
        raise DalangError(
            f"{title} holds text, but this model predicts numbers",
            'for labels, use a classifier such as mlp_classifier, or loss = "cross_entropy"',
        )
    if y.dtype.kind != "U" and not (labelled and y.dtype == bool):
        y = as_numbers(y, title)
    if count == 1 and without_ones(y.shape) == without_ones(wanted):
        y = y[None]
    elif y.shape[:1] != (count,):
        if not one:
            found = len(y) if y.ndim else 1
            raise DalangError(
                f"X has {counted(count, 'row')}, but {title} has {found}",
                _LONE_SAMPLE if count == 1 else None,
            )
        y = y[None]
    if without_ones(y.shape[1:]) != without_ones(wanted):
        raise _misshapen(y.shape[1:], shape, labelled, title)
    y = y.reshape(count, *(size or 1 for size in wanted))
    if real is not None:
        if not real.any():
            raise DalangError(f"the mask is false at every step, so {title} has no target")
        y = y.copy()
        y[~real] = y[np.unravel_index(real.argmax(), real.shape)]
    if y.dtype.kind == "f":
        check_finite(y, title)
    if output.loss == "poisson" and y.min() < 0:
        raise DalangError(f'the loss "poisson" is for counts, but {title} has {y.min():g}')
    if output.independent and not 0 <= y.min() <= y.max() <= 1:
        raise DalangError(f'with "binary_cross_entropy" on several outputs, {title} must be 0 to 1')
    return y


def _misshapen(found: Shape, shape: Shape, labelled: bool, title: str) -> DalangError:
    def values(shape: Shape) -> str:
        known = [size or 1 for size in shape]
        return "one value" if math.prod(known) == 1 else f"{sizes(known)} values"

    if labelled:
        wanted = values(shape[:-1]).replace("value", "label")
        hint = "turn one-hot rows into labels with argmax(Y, axis = 1)" if found == shape else None
        return DalangError(f"each sample needs {wanted}, but {title} has {values(found)}", hint)
    looks_like_labels = without_ones(found) == without_ones(shape[:-1])
    return DalangError(
        f"the model gives {values(shape)} for each sample, but {title} has {values(found)}",
        f'if {title} holds class labels, use loss = "cross_entropy"' if looks_like_labels else None,
    )


def without_ones(shape: Shape) -> Shape:
    return tuple(size for size in shape if size != 1)
