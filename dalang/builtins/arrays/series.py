"""Running sums and differences, and turning series and labels into a model's input."""

from typing import Annotated, Any, Literal

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.base.wording import counted
from dalang.builtins.arguments import NumericArray, checked_axis, new_shape
from dalang.builtins.tables.table_type import ColumnValues, Groups, group_numbers
from dalang.data.table import series as along
from dalang.data.table import times
from dalang.data.table.table import is_text
from dalang.interp.binding.parameters import Check, Count, Numeric, Positive, Size, Vector
from dalang.interp.binding.registry import builtin
from dalang.interp.tracing.checks import require
from dalang.interp.values.arrays import is_traced, namespace
from dalang.interp.values.printing import describe, show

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

    Keywords:
        cumulative sum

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

    Keywords:
        difference, differencing

    See also:
        cumsum, lag
    """
    return namespace(x).diff(x, axis=checked_axis(x, axis))


@builtin(must_use=True)
def lag(
    v: NumericArray | ColumnValues,
    steps: Size = 1,
    fill: float | str | None = None,
    *,
    group: Groups | None = None,
) -> Any:
    """Delay a series, so that each place holds an earlier value.

    Args:
        v: A Vector, a List of Strings, or an array with time along its first axis.
        steps: How many places to delay it.
        fill: What stands in the first places, which have no earlier value. Left out, it is 0,
            or `none` for text. Give `nan` to mark them as missing.
        group: What keeps several series apart: a value for each row, or a Table of them. Each
            row then gets an earlier value of its own series.

    Returns:
        A value of the same shape.

    Examples:
        print(lag([1, 2, 3, 4]), lag([1, 2, 3, 4], 2, fill = nan))

        # The two previous readings as features.
        level = [5, 6, 8, 7]
        print([lag(level)', lag(level, 2)'])

        # Each shop's sales of the day before.
        days = table({shop = ("a", "b", "a", "b"), sold = [3, 50, 4, 60]})
        print(lag(days.sold, fill = nan, group = days.shop))

    Keywords:
        shift, lagged features, previous value, time series

    See also:
        windows, diff, rolling
    """
    if fill is not None and is_text(v) != isinstance(fill, str):
        kind = "text" if is_text(v) else "numbers"
        raise DalangError(f"this series holds {kind}, so `fill` cannot be {describe(fill)}")
    steps, groups = min(steps, len(v)), group_numbers(group, len(v))
    rows = np.arange(len(v)) - steps if groups is None else along.earlier_rows(groups, steps)
    filler = np.array(fill, object) if is_text(v) else 0.0 if fill is None else fill
    start = np.full((1, *v.shape[1:]), filler)
    return namespace(v).concatenate([start, v])[np.maximum(rows + 1, 0)]


@builtin(must_use=True)
def rolling(
    v: Vector,
    window: Positive | Literal["second", "minute", "hour", "day", "week"],
    statistic: along.RollingStatistic = "mean",
    *,
    min_count: Count | None = None,
    time: ColumnValues | None = None,
    group: Groups | None = None,
) -> Any:
    """Give a moving average, or another statistic of the latest values at each place.

    Args:
        v: A Vector.
        window: How many rows to use, the current one included. With `time`, a length of time
            instead: seconds, or a name such as "day".
        statistic: What to work out. Missing values are left out of it, and "count" counts the
            others.
        min_count: The fewest values that a window needs; with fewer, the result is NaN. Left out,
            it is `window`, or 1 with `time`.
        time: Each row's time in seconds, in any order. A window holds the rows whose time is less
            than `window` before the current row's, or the same as it.
        group: What keeps several series apart: a value for each row, or a Table of them.

    Returns:
        A Vector of the same length.

    Examples:
        print(rolling([1, 2, 6, 4], 2), rolling([1, 2, 6, 4], 3, "max", min_count = 1))

        # What each card spent in the last hour.
        paid = table({card = [7, 8, 7, 7], t = [0, 60, 900, 4000], amount = [5, 80, 20, 10]})
        print(rolling(paid.amount, "hour", "sum", time = paid.t, group = paid.card))

    How it works:
        A window includes its own row. To predict `v` from its past, use `lag` on the result.

    Keywords:
        moving average, rolling mean, rolling window, smoothing, time series

    See also:
        lag, resample, cumsum
    """
    groups = group_numbers(group, len(v))
    if time is not None:
        if len(time) != len(v):
            raise DalangError(f"`time` has {counted(len(time), 'row')}, but must have {len(v)}")
        moments = times.complete_times("time", time)
        return along.rolling(v, statistic, times.duration(window), min_count or 1, groups, moments)
    if isinstance(window, str) or not window.is_integer():
        raise DalangError(
            f"without `time`, `window` is a whole number of rows, but it is {describe(window)}"
        )
    if (least := min_count or int(window)) > window:
        raise DalangError(f"a window of {counted(int(window), 'row')} cannot hold {least} values")
    return along.rolling(v, statistic, int(window), least, groups, None)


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

    Keywords:
        sliding window, time series, lookback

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

    Keywords:
        one-hot encoding, dummy variables, categorical encoding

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
