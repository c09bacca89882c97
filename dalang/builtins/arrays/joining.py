"""Joining Numbers and arrays into larger arrays."""

from typing import Any

from dalang.base.errors import DalangError
from dalang.builtins.arguments import new_shape
from dalang.interp.binding.registry import builtin
from dalang.interp.runtime.literals import brackets, collected, stacker
from dalang.interp.values import generic
from dalang.interp.values.arrays import Array, LabelledArray, namespace, unwrap
from dalang.interp.values.printing import describe
from dalang.interp.values.types import List, Value

CHAPTER = "Arrays and mathematics"


def _listed(given: tuple[Value, ...]) -> list[Value]:
    """What to join, whether it came one by one or in a List."""
    return given[0] if len(given) == 1 and isinstance(given[0], List) else list(given)


def _parts(name: str, given: tuple[Value, ...]) -> list[Value]:
    parts = _listed(given)
    if odd := [part for part in parts if unwrap(part) is None]:
        raise DalangError(f"`{name}` joins Numbers and arrays, but was given {describe(odd[0])}")
    return parts


def _with_labels(rows: Any, parts: list[Value]) -> Any:
    """Joined rows keep the column labels that all parts agree on; None agrees with any."""
    orders = {getattr(part, "labels", ()) for part in parts}
    if rows.ndim != 2 or not rows.size or set(map(len, orders)) != {rows.shape[1]}:
        return rows
    columns = [set(labels) - {None} or {None} for labels in zip(*orders, strict=True)]
    labels = tuple(label for column in columns for label in column)
    return LabelledArray(rows, labels) if len(labels) == len(columns) else rows


@builtin(must_use=True)
def hstack(*parts: Value) -> Value:
    """Concatenate arrays side by side, as `[A, B]` does.

    Args:
        parts: Numbers and Vectors, or matrices with the same number of rows; or one List of them.

    Returns:
        One longer Vector, or a Matrix with all their columns.

    Examples:
        print(hstack([1, 2], 3, [4]), hstack([1; 2], [3, 4; 5, 6]))

        # One column for each power of x.
        x = [1; 2; 3]
        print(hstack(map(0 to 2, power => x .^ power)))

    Keywords:
        concatenate, concat, cbind

    See also:
        vstack, stack
    """
    return brackets([_parts("hstack", parts)], has_rows=False)


@builtin(must_use=True)
def vstack(*parts: Value) -> Value:
    """Concatenate arrays or Tables one above the other, as `[A; B]` does.

    Args:
        parts: Vectors, which count as rows, or arrays whose rows have one shape; Tables with the
            same columns, among which a Record counts as a row; or one List of them.

    Returns:
        An array or a Table with all their rows. Tables' columns are matched by name.

    Examples:
        print(vstack([1, 2], [3, 4; 5, 6]))

        batches = (zeros(32, 8, 8), zeros(32, 8, 8), zeros(6, 8, 8))
        print(shape(vstack(batches)))

        may = table({city = ("Oslo", "Lima"), rain = [53, 0]})
        print(vstack(may, table({rain = 65, city = "Oslo"})))

    Keywords:
        concatenate, concat, append rows, rbind

    See also:
        hstack, stack, append, merge
    """
    if own_way := stacker(_listed(parts)):
        return own_way(_listed(parts))
    values = _parts("vstack", parts)
    return _with_labels(unwrap(brackets([[part] for part in values], has_rows=True)), values)


@builtin(must_use=True)
def stack(*parts: Value) -> Any:
    """Join arrays of one shape along a new first axis.

    Args:
        parts: Numbers or arrays that all have the same shape, or one List of them.

    Returns:
        An array with one more axis, whose row i is part i.

    Examples:
        print(stack(([1, 2], [3, 4], [5, 6])))

        frames = map(1 to 5, level => level * ones(8, 8))
        print(shape(stack(frames)))

    See also:
        vstack, vector
    """
    values = _parts("stack", parts)
    if isinstance(numbers := collected(values), Array):
        return numbers
    first = generic.shape(values[0])
    for index, value in enumerate(values):
        if generic.shape(value) != first:
            raise DalangError(
                f"`stack` needs parts of one shape, but part 0 is {describe(values[0])} "
                f"and part {index} is {describe(value)}",
                "vstack joins arrays that differ in their number of rows",
            )
    new_shape((len(values), *first))
    arrays = [unwrap(value) for value in values]
    return _with_labels(namespace(*arrays).asarray(arrays), values)


@builtin(must_use=True)
def vector(items: Value) -> Value:
    """Turn a List of Numbers into a Vector.

    Args:
        items: A List or Stream of Numbers or Bools. A Vector comes back as it is.

    Returns:
        A Vector.

    Examples:
        runs = ({lr = 0.1, loss = 0.5}, {lr = 0.01, loss = 0.3})
        losses = vector(map(runs, run => run.loss))
        print(losses, 100 * losses)

        # Numbers that came as text.
        print(mean(vector(map(split("20.5 21 21.5"), number))))

    See also:
        stack, collect, number
    """
    if isinstance(items, Array) and items.data.ndim == 1:
        return items
    found = collected(generic.iterate(items))
    if isinstance(found, Array):
        return found
    index, odd = next(
        (i, item) for i, item in enumerate(found) if unwrap(item) is None or generic.shape(item)
    )
    hints = {str: "map(items, number) reads numbers from text", Array: "use stack or flatten"}
    raise DalangError(
        f"a Vector holds Numbers or Bools, but item {index} is {describe(odd)}",
        hints.get(type(odd)),
    )
