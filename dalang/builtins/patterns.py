"""Searching text with regular expressions."""

from typing import Any

from dalang.builtins.arguments import Text, on_texts
from dalang.data.table import patterns
from dalang.interp.binding.parameters import Size
from dalang.interp.binding.registry import builtin

CHAPTER = "Text and collections"


@builtin
def matches(text: Text, pattern: str) -> Any:
    r"""Tell whether text holds a match of a regular expression.

    Args:
        text: A String, or a List of them such as a Table's column.
        pattern: A regular expression. Write it as a raw string, `r"\d{4}"`, so that its backslashes
            and braces stay as they are. `^` and `$` tie it to the start and the end, and `(?i)`
            makes it ignore case.

    Returns:
        A Bool, or a Vector of Bools that is false for `none`.

    Examples:
        print(matches("pump 12", r"\d+$"), matches(("Error 4", "ok", none), "(?i)^error"))

        penguins = read_csv("penguins.csv")
        print(sum(matches(penguins.species, "Adelie|Gentoo")))

    How it works:
        The syntax is that of Rust's `regex` library, which is close to Python's. It has no
        look-around and no back-references, so no pattern can make a search take exponential time.

    Keywords:
        regex, regexp, starts with, ends with

    See also:
        extract, replace, contains, isin
    """
    return on_texts(text, lambda texts: patterns.matches(texts, pattern))


@builtin
def extract(text: Text, pattern: str, group: Size | None = None) -> Any:
    r"""Take the first match of a regular expression out of text.

    Args:
        text: A String, or a List of them such as a Table's column.
        pattern: A regular expression, as in `matches`.
        group: Which part in round brackets to take, counted from 1; 0 is the whole match. Left
            out, it is 1 if the pattern has such a part.

    Returns:
        A String, or `none` if there is no match; for a List, a List of those.

    Examples:
        print(extract("Braund, Mr. Owen", r", (\w+)\."))

        # Numbers from cells that hold more.
        print(number(extract(("12.5 kg", "about 8 kg", "unknown"), r"\d+\.?\d*")))

    Keywords:
        regex, capture group

    See also:
        extract_all, matches, split, number
    """
    return on_texts(text, lambda texts: patterns.extract(texts, pattern, group))


@builtin
def extract_all(text: Text, pattern: str) -> Any:
    r"""Take every match of a regular expression out of text.

    Args:
        text: A String, or a List of them such as a Table's column, where `none` stays `none`.
        pattern: A regular expression, as in `matches`.

    Returns:
        A List of the whole matches, which do not overlap; for a List, a List of those.

    Examples:
        print(extract_all("It's 9 o'clock, isn't it?", r"[\w']+"))

        print(number(extract_all("x=3.5 y=-2 z=10", r"-?[\d.]+")))

    See also:
        extract, split
    """
    return on_texts(text, lambda texts: patterns.extract_all(texts, pattern))
