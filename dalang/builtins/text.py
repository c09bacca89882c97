"""Cutting, joining and changing Strings."""

from collections.abc import Callable
from typing import Any

from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.builtins.arguments import Text, on_texts
from dalang.data.table import patterns
from dalang.interp.binding.registry import builtin
from dalang.interp.values.printing import show
from dalang.interp.values.types import List, Value

CHAPTER = "Text and collections"


def _each(text: Text, change: Callable[[str], Any]) -> Any:
    if isinstance(text, str):
        return change(text)
    return List([None if cell is None else change(cell) for cell in text])


@builtin
def split(text: Text, separator: str | None = None, *, part: int | None = None) -> Any:
    """Cut a String into parts.

    Args:
        text: A String, or a List of them such as a Table's column, where `none` stays `none`.
        separator: What lies between the parts. "" gives the single characters. Left out, any run
            of spaces, tabs and line ends separates.
        part: The index of the one part to keep; -1 is the last.

    Returns:
        A List of Strings; with `part`, a String, or `none` if there are too few. For a List, a List
        of those results.

    Examples:
        print(split("to be  or not"), split("a,b,,c", ","), split("né", ""))

        print(vector(map(split("1.5;2;4", ";"), number)))

        print(split(("ada@mill.org", "bo@farm.net", "unknown"), "@", part = 1))

    Keywords:
        split a string, tokenize

    See also:
        join, trim, extract
    """

    def cut(whole: str) -> Value:
        parts = List(whole if separator == "" else whole.split(separator))
        if part is None:
            return parts
        return parts[part] if -len(parts) <= part < len(parts) else None

    return _each(text, cut)


@builtin
def join(items: list[Value], separator: str = "") -> str:
    """Put items together into one String. To join Tables, use `merge`.

    Args:
        items: A List or Vector. Items that are not Strings appear as `print` writes them.
        separator: What goes between the items.

    Returns:
        A String.

    Examples:
        print(join(["a", "b", "c"]), join([1, 2.5, 3], " | "))

        # Turn a model's token numbers back into text.
        vocabulary = ["be", "not", "or", "to"]
        print(join(vocabulary[[3, 0, 2, 1, 3, 0]], " "))

    Keywords:
        concatenate strings

    See also:
        split, string, merge
    """
    parts = list(map(show, items))
    check_fits([sum(map(len, parts)) + len(parts) * len(separator)], "this text", item_bytes=1)
    return separator.join(parts)


@builtin(must_use=True)
def replace(text: Text, old: str, new: str, *, regex: bool = False) -> Any:
    """Replace every occurrence of one piece of text with another.

    Args:
        text: A String, or a List of them such as a Table's column, where `none` stays `none`.
        old: The text to look for, exactly as written; not empty.
        new: The text to put in its place.
        regex: Whether `old` is a regular expression, as in `matches`. In `new`, `$1` is then its
            first group, `$0` the whole match and `$$` a dollar sign.

    Returns:
        The changed String, or a List of them.

    Examples:
        print(replace("bill length (mm)", " ", "_"))

        # Take the unit off cells such as "12,5 kg", which are otherwise text.
        cells = ["12,5 kg", "8 kg"]
        print(cells |> replace(" kg", "") |> replace(",", ".") |> number)

        print(replace("Curie, Marie", r"(\\w+), (\\w+)", "$2 $1", regex = true))

    Keywords:
        substitute, replace a substring

    See also:
        split, contains, extract
    """
    if not old:
        raise DalangError("`replace` cannot look for an empty String")
    if regex:
        return on_texts(text, lambda texts: patterns.replace(texts, old, new))
    count = sum(cell.count(old) for cell in ([text] if isinstance(text, str) else text) if cell)
    check_fits([count, len(new)], "this text", item_bytes=1)
    return _each(text, lambda cell: cell.replace(old, new))


@builtin(must_use=True)
def trim(text: Text) -> Any:
    """Remove the spaces, tabs and line ends around a String.

    Args:
        text: A String, or a List of them such as a Table's column, where `none` stays `none`.

    Returns:
        The text without them. Those inside it stay.

    Examples:
        print("<" + trim("  two words ") + ">")

        # Read settings that were typed with any spacing.
        for line in ["epochs = 30", "  lr=0.01 "]
            print(trim(split(line, "=")))
        end

    Keywords:
        strip, whitespace

    See also:
        split, replace
    """
    return _each(text, str.strip)


@builtin(must_use=True)
def upper(text: Text) -> Any:
    """Turn letters into capitals.

    Args:
        text: A String, or a List of them such as a Table's column, where `none` stays `none`.

    Returns:
        The text in upper case.

    Examples:
        print(upper("Adélie"))

        # Match codes however they were typed.
        countries = ["no", "NO", "Se", "dk"]
        print(upper(countries) == "NO")

    Keywords:
        uppercase

    See also:
        lower
    """
    return _each(text, str.upper)


@builtin(must_use=True)
def lower(text: Text) -> Any:
    """Turn capitals into small letters.

    Args:
        text: A String, or a List of them such as a Table's column, where `none` stays `none`.

    Returns:
        The text in lower case.

    Examples:
        print(unique(lower(["Male", "MALE", "female"])))

        # Count a word, wherever in a sentence it stands.
        words = split(lower("The rain fell and the river rose"))
        print(sum(words == "the"))

    Keywords:
        lowercase

    See also:
        upper
    """
    return _each(text, str.lower)
