"""Regular expressions, by Polars' engine, whose time cannot grow exponentially."""

import contextlib
import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.base.wording import counted
from dalang.data.lazy_polars import pl

Texts = list[str | None]

_REFERENCE = re.compile(r"\$\$|[$\\](\d{1,9})|\$\{(\d{1,9})\}|\$")


@contextlib.contextmanager
def _searching(texts: Texts, pattern: str) -> Iterator["pl.Series"]:
    try:
        yield pl.Series(texts, dtype=pl.String)
    except pl.exceptions.ComputeError as error:
        cause = str(error).partition("\n\nThis error")[0].rpartition("error: ")[2].strip()
        raise DalangError(
            f"`{pattern[:80]}` is not a usable regular expression: {cause}",
            r'in a raw string, a backslash makes the next character plain: r"\("',
        ) from None


def _count_groups(pattern: str) -> int:
    with _searching([""], pattern) as empty:
        return len(empty.str.extract_groups(pattern).struct.fields)


def _check_group(group: int, pattern: str) -> None:
    if group > (count := _count_groups(pattern)):
        raise DalangError(
            f"there is no group {group}: `{pattern[:80]}` has {counted(count, 'group')}",
            "a group is a part in round brackets, and the first is 1",
        )


def matches(texts: Texts, pattern: str) -> NDArray[np.bool_]:
    with _searching(texts, pattern) as series:
        return series.str.contains(pattern).fill_null(False).to_numpy(writable=True)


def extract(texts: Texts, pattern: str, group: int | None) -> Texts:
    """Without a `group`, the first if there is one, or else the whole match."""
    if group is None:
        group = min(_count_groups(pattern), 1)
    else:
        _check_group(group, pattern)
    with _searching(texts, pattern) as series:
        return series.str.extract(pattern, group).to_list()


def extract_all(texts: Texts, pattern: str) -> list[list[str] | None]:
    with _searching(texts, pattern) as series:
        return series.str.extract_all(pattern).to_list()


def replace(texts: Texts, pattern: str, new: str) -> Texts:
    """`$1` or `\\1` in `new` is a group. Polars alone would take `$1a` for a name, and drop it."""
    groups = []

    def spelt_out(reference: re.Match[str]) -> str:
        if not (digits := reference[1] or reference[2]):
            return "$$"
        groups.append(int(digits))
        return f"${{{groups[-1]}}}"

    new = _REFERENCE.sub(spelt_out, new)
    if groups:
        _check_group(max(groups), pattern)
    with _searching(texts, pattern) as series:
        found, size = series.str.count_matches(pattern), series.str.len_bytes()
        most = found.cast(pl.Float64) * len(new) + size.cast(pl.Float64) * len(groups)
        check_fits([float(most.sum())], "this text", item_bytes=1)
        return series.str.replace_all(pattern, new).to_list()
