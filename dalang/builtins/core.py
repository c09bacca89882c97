"""Printing, inspecting and comparing values."""

from typing import Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.interp.binding.context import context
from dalang.interp.binding.parameters import NonNegative
from dalang.interp.binding.registry import CONSTANTS, builtin
from dalang.interp.values import generic, types
from dalang.interp.values.printing import describe, show
from dalang.interp.values.types import Value

CHAPTER = "Core"


@builtin
def print_(*items: Value) -> None:
    """Write values to standard output, with spaces between them and a new line after.

    Args:
        items: Any values.

    Returns:
        Nothing.

    Examples:
        print("total:", 1 + 2, [1, 2; 3, 4])

        # A string takes expressions in braces, each with an optional format.
        rates = [0.9731, 0.5]
        print("rates {rates:.1%}, of which the first is {rates[0]}")

    How it works:
        A whole number prints without a point, and any other with up to 6 decimals. An array or
        List of more than 200 elements prints abridged, with its size.

    Keywords:
        display, output, echo, console

    See also:
        string
    """
    context().stdout.write(" ".join(map(show, items)) + "\n")


@builtin
def help_(name: Value = None) -> None:
    """Print a builtin's reference, the builtins that match a word, or the whole index.

    Args:
        name: A builtin, its name, or a word to search for. Leave it out for the index. For any
            other value, the builtins that speak of its type are listed.

    Returns:
        Nothing.

    Examples:
        help(clock)

        # A word that names no builtin searches them all.
        help("decay")
    """
    topic = name.builtin.name if hasattr(name, "builtin") else name
    if topic is not None and not isinstance(topic, str) and not callable(topic):
        constant = (key for key, value in CONSTANTS.items() if types.equal(value, topic, 0.0))
        topic = next(constant, types.type_name(topic))
    help_text = context().help_text
    # All that is known of a script's own function is its signature.
    print_(topic if callable(topic) or help_text is None else help_text(topic))


@builtin
def type_(value: Value) -> str:
    """Name the type of a value.

    Args:
        value: Any value.

    Returns:
        A String such as "Number", "Vector", "Matrix", "List", "Record" or "Model".

    Examples:
        print(type(1), type([1, 2]), type([1; 2]), type((1, "a")), type({a = 1}), type(print))

        # Find the columns of a table that hold numbers: the others are Lists of text.
        penguins = read_csv("penguins.csv")
        print(filter(columns(penguins), name => type(penguins[name]) == "Vector"))

    See also:
        length
    """
    return types.type_name(value)


@builtin
def length(value: Value) -> float:
    """Count the items of a value.

    Args:
        value: A Vector, List, String or Record. Of a Matrix, Array or Table, the rows count.

    Returns:
        The count. For all but a Record, this is how many turns `for x in value` takes.

    Examples:
        print(length([4, 5, 6]), length("né"), length([1, 2; 3, 4; 5, 6]))

        # How many outputs does a classifier of these rows need?
        patches = read_csv("image_segments.csv")
        print("{length(patches)} rows of {length(unique(patches.category))} classes")

    Keywords:
        len, size, count, number of items

    See also:
        type
    """
    shape = generic.shape(value)
    if not shape:
        raise DalangError(f"{describe(value)} has no length")
    return float(shape[0])


@builtin
def string(value: Value) -> str:
    """Turn a value into the text that `print` would write.

    Args:
        value: Any value.

    Returns:
        A String.

    Examples:
        print("run_" + string(3) + ".csv")

        # Years that should count as categories, not as quantities.
        penguins = read_csv("penguins.csv")
        penguins.year = map(penguins.year, string)
        print(unique(penguins.year))

    Keywords:
        str, convert to string, number to text

    See also:
        number, print
    """
    return show(value)


@builtin
def number(text: str | float | bool | list[str | float | bool | None]) -> Any:
    """Read a Number from text.

    Args:
        text: A String such as "2.5" or "-1e3"; spaces around it are ignored. A Bool gives 0 or 1.
            A List of them, such as a Table's column, gives a Vector, with NaN for `none`.

    Returns:
        The Number. Text that is not a number is an error.

    Examples:
        print(number(" 2.5 ") * 2, number("1e3"), number(true))

        # Readings that came as text, where a failed one becomes a missing value.
        function reading(text)
            try
                return number(text)
            catch e
                return nan
            end
        end
        print(vector(map(["20.5", "ERR", "21"], reading)))

    Keywords:
        float, convert to number, string to number, parse a number

    See also:
        string
    """
    if isinstance(text, list):
        return np.array([np.nan if item is None else number(item) for item in text], float)
    try:
        return float(text)
    except ValueError:
        raise DalangError(f"{describe(text)} is not a number") from None


@builtin
def equal(a: Value, b: Value, tolerance: NonNegative = 0) -> bool:
    """Tell whether two values have the same shape and content.

    Args:
        a: Any value.
        b: Any value.
        tolerance: How far apart two numbers may lie and still count as the same.

    Returns:
        One Bool, where `==` on arrays gives one for each element.

    Examples:
        print(equal([1, 2], [1, 2]), equal([1, 2], [1; 2]))
        print(equal(0.1 + 0.2, 0.3), equal(0.1 + 0.2, 0.3, tolerance = 1e-12))

        # Was a system of equations solved? Rounding calls for a tolerance.
        A = randn(20, 20, seed = 1)
        b = randn(20)
        print(equal(A * (A \\ b), b, tolerance = 1e-9))

    How it works:
        Lists and Records are compared item by item, to any depth. Two NaNs count as the same,
        so that every value equals itself.

    Keywords:
        compare, allclose, array equality

    See also:
        assert
    """
    return types.equal(a, b, tolerance)
