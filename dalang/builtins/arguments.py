"""Arguments that several builtins share: sizes, axes and operands."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypeAlias, TypeVar, cast

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.base.wording import counted
from dalang.interp.binding.parameters import (
    Accepts,
    Check,
    Count,
    Elements,
    Mismatch,
    Numeric,
    Size,
    accepts,
)
from dalang.interp.values.arrays import unwrap
from dalang.interp.values.printing import describe
from dalang.interp.values.types import List, Value, to_value

_MOST_AXES = 16

Item = TypeVar("Item")

Dims: TypeAlias = Annotated[
    int | list[int],
    Accepts("a whole number, 0 or more, or a Vector of them", accepts(Size | list[Size]).convert),
]
"""One size, or several as `shape` gives them."""
Widths: TypeAlias = Annotated[
    int | list[int],
    Accepts("a Vector of widths above 0, such as [64, 32]", accepts(Count | list[Count]).convert),
]
SomeWidths: TypeAlias = Annotated[Widths, Check("a width, or a Vector of widths above 0", bool)]
AnyArray: TypeAlias = Annotated[Elements, Check("an array", lambda x: x.ndim > 0)]
NumericArray: TypeAlias = Annotated[Numeric, Check("an array", lambda x: x.ndim > 0)]


def _texts(value: Value) -> list[str | None]:
    if isinstance(value, List) and {*map(type, value)} <= {str, type(None)}:
        return cast(list[str | None], value)
    data = unwrap(value)
    if type(data) is np.ndarray and data.ndim == 1 and np.isnan(data).all():
        return [None] * len(data)  # a column with no values does not know that it is text
    odd = (x for x in value if not isinstance(x, str | None)) if isinstance(value, List) else ()
    raise Mismatch(next((f"holds {describe(item)}" for item in odd), None))


Text: TypeAlias = str | Annotated[list[str | None], Accepts("a List of Strings", _texts)]
"""One String, or a column of them with `none` for gaps."""


def on_texts(text: Text, work: Callable[[list[str | None]], Any]) -> Any:
    """Do a column's work on a column, or on one String."""
    return work([text])[0] if isinstance(text, str) else work(text)


def described(data: Any) -> str:
    """A body's array in a few words, for an error message."""
    return describe(to_value(data))


def listed(*given: Item | list[Item]) -> list[Item]:
    """One list from arguments that are each one item or several."""
    return [item for part in given for item in (part if isinstance(part, list) else [part])]


def joined_sizes(dims: Sequence[int | list[int]]) -> tuple[int, ...]:
    """One shape from sizes that were given singly or in Vectors."""
    shape = tuple(listed(*dims))
    if len(shape) > _MOST_AXES:
        raise DalangError(f"an array has at most {_MOST_AXES} axes, but this has {len(shape)}")
    return shape


def new_shape(dims: Sequence[int | list[int]]) -> tuple[int, ...]:
    """The shape of an array that is about to be made, once it is known to fit in memory."""
    if not dims:
        return ()
    shape = joined_sizes(dims)
    check_fits(filter(None, shape))  # NumPy refuses 0 x 1e30 too
    return shape


def checked_axis(x: Any, axis: int) -> int:
    """An axis of `x`, counted from 0; -1 is the last."""
    count: int = x.ndim
    if not -count <= axis < count:
        raise DalangError(
            f"there is no axis {axis}: {described(x)} has {counted(count, 'axis', 'axes')}",
            "axes start at 0: in a Matrix, 0 runs down the columns and 1 along the rows",
        )
    return axis % count


def reduced_count(name: str, x: Any, axis: int | None, least: int) -> int:
    """How many elements go into each result of the builtin `name`, which needs `least`."""
    count: int = x.size if axis is None else x.shape[checked_axis(x, axis)]
    if count < least:
        along = "" if axis is None else f" along axis {axis}"
        raise DalangError(
            f"`{name}` needs at least {counted(least, 'number')}{along}, "
            f"but was given {described(x)}"
        )
    return count


def reduce(name: str, x: Any, axis: int | None, least: int) -> Any:
    """Call the array's own method `name`, over all elements or along an axis."""
    reduced_count(name, x, axis, least)
    return getattr(x, name)(axis=axis)
