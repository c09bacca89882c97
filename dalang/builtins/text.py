"""Cutting, joining and changing Strings."""

from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.interp.binding.registry import builtin
from dalang.interp.values.printing import show
from dalang.interp.values.types import Value

CHAPTER = "Text and collections"


@builtin
def split(text: str, separator: str | None = None) -> list[str]:
    """Cut a String into parts.

    Args:
        text: A String.
        separator: What lies between the parts. "" gives the single characters. Left out, any run
            of spaces, tabs and line ends separates.

    Returns:
        A List of Strings.

    Examples:
        print(split("to be  or not"), split("a,b,,c", ","), split("né", ""))

        print(vector(map(split("1.5;2;4", ";"), number)))

    See also:
        join, trim
    """
    return list(text) if separator == "" else text.split(separator)


@builtin
def join(items: list[Value], separator: str = "") -> str:
    """Put items together into one String.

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

    See also:
        split, string
    """
    parts = list(map(show, items))
    check_fits([sum(map(len, parts)) + len(parts) * len(separator)], "this text", item_bytes=1)
    return separator.join(parts)


@builtin(must_use=True)
def replace(text: str, old: str, new: str) -> str:
    """Replace every occurrence of one piece of text with another.

    Args:
        text: A String.
        old: The text to look for, exactly as written; not empty.
        new: The text to put in its place.

    Returns:
        The changed String.

    Examples:
        print(replace("bill length (mm)", " ", "_"))

        # Take the unit off cells such as "12,5 kg", which are otherwise text.
        cells = ["12,5 kg", "8 kg"]
        print(map(cells, cell => cell |> replace(" kg", "") |> replace(",", ".") |> number))

    See also:
        split, contains
    """
    if not old:
        raise DalangError("`replace` cannot look for an empty String")
    check_fits([text.count(old), len(new)], "this text", item_bytes=1)
    return text.replace(old, new)


@builtin(must_use=True)
def trim(text: str) -> str:
    """Remove the spaces, tabs and line ends around a String.

    Args:
        text: A String.

    Returns:
        The String without them. Those inside it stay.

    Examples:
        print("<" + trim("  two words ") + ">")

        # Read settings that were typed with any spacing.
        for line in ["epochs = 30", "  lr=0.01 "]
            print(map(split(line, "="), trim))
        end

    See also:
        split, replace
    """
    return text.strip()


@builtin(must_use=True)
def upper(text: str) -> str:
    """Turn letters into capitals.

    Args:
        text: A String.

    Returns:
        The String in upper case.

    Examples:
        print(upper("Adélie"))

        # Match codes however they were typed.
        countries = ["no", "NO", "Se", "dk"]
        print(map(countries, upper) == "NO")

    See also:
        lower
    """
    return text.upper()


@builtin(must_use=True)
def lower(text: str) -> str:
    """Turn capitals into small letters.

    Args:
        text: A String.

    Returns:
        The String in lower case.

    Examples:
        print(unique(map(["Male", "MALE", "female"], lower)))

        # Count a word, wherever in a sentence it stands.
        words = split(lower("The rain fell and the river rose"))
        print(sum(words == "the"))

    See also:
        upper
    """
    return text.lower()
