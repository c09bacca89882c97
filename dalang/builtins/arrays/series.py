"""Running sums and differences, and turning series and labels into a model's input."""

from typing import Annotated, Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.base.wording import counted
from dalang.builtins.arguments import NumericArray, checked_axis, new_shape
from dalang.interp.binding.parameters import Check, Count, Numeric, Size
from dalang.interp.binding.registry import builtin
from dalang.interp.tracing.checks import require
from dalang.interp.values.arrays import is_traced, namespace
from dalang.interp.values.printing import show

CHAPTER = "Arrays and mathematics"

Series = Annotated[Numeric, Check("a Vector or a Matrix", lambda x: x.ndim in (1, 2))]


@builtin(must_use=True)
def cumsum(x: NumericArray, axis: int = 0) -> Any:
    """Give the running total.

    Args:
        x: An array.
        axis: The axis to run along. The default runs down each column of a Matrix.

    Returns:
        An array of the same shape, each element the sum of all up to it.

    Examples:
        print(cumsum([1, 2, 3, 4]))

        hits = [true, false, true, true]
        print("running accuracy {cumsum(hits) / (1 to 4):.2f}")

    See also:
        diff, sum
    """
    return x.cumsum(axis=checked_axis(x, axis))


@builtin(must_use=True)
def diff(x: NumericArray, axis: int = 0) -> Any:
    """Give the change from each element to the next.

    Args:
        x: An array.
        axis: The axis to run along. The default runs down each column of a Matrix.

    Returns:
        An array that is one shorter along that axis.

    Examples:
        print(diff([1, 4, 9, 16]))

        # Speeds, from positions that were read at uneven times.
        seconds = [0, 1, 3, 4]
        metres = [0, 2, 10, 16]
        print(diff(metres) / diff(seconds))

    See also:
        cumsum, lag
    """
    return namespace(x).diff(x, axis=checked_axis(x, axis))


@builtin(must_use=True)
def lag(v: NumericArray, steps: Size = 1, fill: float = 0) -> Any:
    """Delay a series, so that each place holds an earlier value.

    Args:
        v: A Vector, or an array with time along its first axis.
        steps: How many places to delay it.
        fill: What stands in the first places, which have no earlier value.

    Returns:
        An array of the same shape.

    Examples:
        print(lag([1, 2, 3, 4]), lag([1, 2, 3, 4], 2, fill = nan))

        # The two previous readings as features.
        level = [5, 6, 8, 7]
        print([lag(level)', lag(level, 2)'])

    See also:
        windows, diff
    """
    steps = min(steps, len(v))
    start = np.full((steps, *v.shape[1:]), float(fill))
    return namespace(v).concatenate([start, v[: len(v) - steps]])


@builtin
def windows(series: Series, length: Count, horizon: Size = 1, stride: Count = 1) -> dict[str, Any]:
    """Cut a series into stretches of the past, each with the steps that follow it.

    Args:
        series: A Vector, or a Matrix with a row for each step and a column for each channel.
        length: The steps in each window.
        horizon: How many following steps make up its target.
        stride: The steps from the start of one window to the start of the next.

    Returns:
        A Record `{X, y}`. X is windows x length x channels. y is windows x horizon, with a last
        axis of channels if the series is a Matrix.

    Examples:
        w = windows(1 to 6, 3)
        print(w.X[:, :, 0], w.y)

        w = windows(zeros(1000, 4), 24, horizon = 6, stride = 2)
        print(shape(w.X), shape(w.y))

    How it works:
        The windows share the memory of the series until one of them is changed. They overlap,
        so a random split would train on the future; splits and validation see that, and hold out
        the last windows of each series. Training windows that share a target with those are left
        out.

    See also:
        lag, train_test_split
    """
    span = length + horizon
    if span > len(series):
        raise DalangError(
            f"a window of {length} with a horizon of {horizon} needs {span} steps, "
            f"but the series has {counted(len(series), 'row')}",
            "time runs down the rows of a Matrix" if series.ndim == 2 else None,
        )
    starts = range(0, len(series) - span + 1, stride)
    check_fits((len(starts), span, *series.shape[1:]), "working with these windows")
    if is_traced(series):
        spans = series[np.array(starts)[:, None] + np.arange(span)]
    else:
        views = np.lib.stride_tricks.sliding_window_view(series, span, axis=0)
        spans = np.moveaxis(views[::stride], -1, 1)
    past = spans[:, :length]
    return {"X": past if series.ndim == 2 else past[..., None], "y": spans[:, length:]}


@builtin
def one_hot(indices: Numeric, n: Count) -> Any:
    """Turn class indices into rows of zeros with a single one.

    Args:
        indices: Whole numbers from 0 to n - 1: one, or an array of them.
        n: The number of classes.

    Returns:
        An array with a new last axis of size n.

    Examples:
        print(one_hot(1, 3), one_hot([0, 2], 3))

        colours = ["red", "blue", "red"]
        print(one_hot(index_of(unique(colours), colours), 2))

    See also:
        argmax, index_of
    """
    new_shape((*indices.shape, n))
    xp = namespace(indices)
    valid = (indices >= 0) & (indices < n) & (indices == xp.floor(indices))
    needs = f"`one_hot` needs whole numbers from 0 to {n - 1}"
    hint = "index_of(unique(labels), labels) turns any labels into indices"
    require(valid, indices, lambda bad: DalangError(f"{needs}, but was given {show(bad)}", hint))
    return xp.where(valid[..., None], indices[..., None] == xp.arange(n), np.nan)
