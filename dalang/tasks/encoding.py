"""Turning a Table's columns into numbers for a model. An encoding is plain data, fit for JSON."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.base.wording import listing, nearest
from dalang.data.table.cells import TRUTHS, any_number, is_word
from dalang.data.table.table import Cell, Column, Table, is_text, missing, stray_cell

Feature: TypeAlias = dict[str, Any]
"""`{name, categories}`, with None for a gap; or `{name, fill, marks_gaps}` for numbers."""

FEW_VALUES = 20
MOST_CATEGORIES = 100

_LARGEST = 1e38  # that a 32-bit network can take
_IDENTIFIER = re.compile(r"(?i:(.*[ _.-])?id|index|row(id|names)?|unnamed: 0|#)|.*[a-z]I[dD]")
_UNNAMED = re.compile(r"c\d+")
_DATE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}([ T].*)?")


def learn(training: Table, note: Callable[[str], None]) -> list[Feature]:
    """A Feature for each column that is of use. Each that is not gets a note."""
    features: list[Feature] = []
    headed = not all(map(_UNNAMED.fullmatch, training.columns))
    for name, column in training.columns.items():
        gaps = missing(column)
        if gaps.all():
            note(f"left out the column `{name}`, which is empty in the training rows")
        elif _identifies_rows(name, column[~gaps], headed):
            dates = is_text(column) and _DATE.fullmatch(column[gaps.argmin()])
            kind = "dates; parse_dates makes numbers of them" if dates else "identifiers"
            note(f"left out the column `{name}`, which looks like {kind}")
        elif is_text(column):
            counts = Counter(column.tolist())
            if len(counts) > MOST_CATEGORIES:
                note(f"the column `{name}` keeps its {MOST_CATEGORIES} commonest values apart")
            kept = [cell for cell, _ in counts.most_common(MOST_CATEGORIES)]
            features.append({"name": name, "categories": sorted(kept, key=lambda x: x or "")})
        else:
            fill = float(np.median(column[~gaps].astype(float)))
            features.append({"name": name, "fill": fill, "marks_gaps": bool(gaps.any())})
    return features


def _identifies_rows(name: str, filled: Column, headed: bool) -> bool:
    """Whether a column tells rows apart rather than saying what they have in common."""
    # pandas and R write row numbers as a first column with no name, which is read as `c0`.
    named_so = _IDENTIFIER.fullmatch(name) or (headed and name == "c0")
    if not is_text(filled) and (not named_so or (filled % 1).any()):
        return False
    distinct = len(set(filled.tolist()))
    return distinct == len(filled) > 2 or distinct > max(len(filled) / 2, FEW_VALUES)


def check_cells(table: Table) -> None:
    """Raise at a number that no model can take, or at a typo that has made numbers text."""
    for name, column in table.columns.items():
        if not is_text(column):
            _check_size(name, column)
        elif (stray := stray_cell(column)) and not _words_are_meant(column):
            raise DalangError(
                f'the column `{name}` holds numbers, but row {stray[0]} has "{stray[1][:40]}"',
                f'correct or empty that cell, or leave the column out with drop(table, "{name}")',
            )


def _words_are_meant(column: Column) -> bool:
    """As in ratings of 1, 2 and "3+", or in codes of which only some have letters."""
    counts = Counter(column[~missing(column)].tolist())
    words = [count for cell, count in counts.items() if is_word(cell)]
    if len(counts) <= FEW_VALUES:
        return min(words) >= 3
    return len(words) > FEW_VALUES / 2 and sum(words) > counts.total() / 10


def width(features: Sequence[Feature]) -> int:
    return len(sources(features))


def sources(features: Sequence[Feature]) -> list[str]:
    """For each number of an encoded row, the column that it comes from."""
    counts = (len(f["categories"]) if "categories" in f else 1 + f["marks_gaps"] for f in features)
    return [f["name"] for f, count in zip(features, counts, strict=True) for _ in range(count)]


def encode(features: Sequence[Feature], table: Table) -> NDArray[np.float64]:
    """A row of numbers for each row. A category that is not known sets none of its columns."""
    _require_columns(features, table.columns, "Table")
    check_fits((table.height, width(features)), "this Table as numbers")
    encoded = np.empty((table.height, width(features)))
    parts = (part for f in features for part in _encoded(f, table.columns[f["name"]]))
    for index, part in enumerate(parts):
        encoded[:, index] = part
    return encoded


def _encoded(feature: Feature, column: Column) -> Iterator[Column]:
    name = feature["name"]
    if "categories" in feature:
        cells, categories = column.tolist(), feature["categories"]
        places = {cell: _place(cell, categories) for cell in set(map(_or_none, cells))}
        chosen = np.array([places[_or_none(cell)] for cell in cells])
        yield from (chosen == place for place in range(len(categories)))
        return
    gaps = missing(column)
    if is_text(column) and not gaps.all():
        row, cell = stray_cell(column) or (gaps.argmin(), column[gaps.argmin()])
        raise _not_a_number(name, cell, f"row {row} has")
    numbers = np.where(gaps, feature["fill"], column).astype(float)
    _check_size(name, numbers)
    yield numbers
    if feature["marks_gaps"]:
        yield gaps


def encode_row(features: Sequence[Feature], row: Mapping[str, Cell]) -> NDArray[np.float64]:
    """What `encode` gives for one row, without the cost of an array for each cell."""
    _require_columns(features, row, "Record")
    numbers: list[Any] = []
    for feature in features:
        name = feature["name"]
        cell = row[name]
        if not (cell is None or isinstance(cell, float | bool | str)):
            raise DalangError(
                f"a Record is one sample, so its `{name}` must be a single value",
                "table(record) makes a Table of several",
            )
        if "categories" in feature:
            found = _place(_or_none(cell), feature["categories"])
            numbers += [place == found for place in range(len(feature["categories"]))]
            continue
        if isinstance(cell, str):
            raise _not_a_number(name, cell, "this Record has")
        if cell and abs(cell) > _LARGEST:
            _check_size(name, np.array([cell]))
        gap = cell is None or math.isnan(cell)
        numbers.append(feature["fill"] if gap else cell)
        if feature["marks_gaps"]:
            numbers.append(gap)
    return np.array(numbers, float)


def _or_none(cell: Cell) -> Cell:
    return None if cell != cell else cell


def _place(cell: Cell, categories: list[str | None]) -> int:
    """-1 for a value that is none of the categories."""
    if cell in categories:
        return categories.index(cell)
    alike = [place for place, text in enumerate(categories) if text and _spells(text, cell)]
    return alike[0] if len(alike) == 1 else -1


def _spells(text: str, cell: Cell) -> bool:
    if isinstance(cell, str):
        return cell.strip().casefold() == text.strip().casefold()
    # A file that happens to hold only the categories "1" and "1.50" is read as numbers.
    meaning = TRUTHS.get(text.lower()) if isinstance(cell, bool) else any_number(text)
    return cell is not None and meaning == cell


def _require_columns(features: Sequence[Feature], given: Mapping[str, Any], what: str) -> None:
    if absent := [f["name"] for f in features if f["name"] not in given]:
        near = nearest(absent[0], set(given) - {f["name"] for f in features})
        raise DalangError(
            f"the model needs the column{'s' * (len(absent) > 1)} "
            f"{listing(f'`{name}`' for name in absent)}, which this {what} lacks",
            f"is it the one named `{near}`?" if near else "give none for a value that is unknown",
        )


def _check_size(name: str, numbers: Column) -> None:
    if (large := np.flatnonzero(np.abs(numbers.astype(float, copy=False)) > _LARGEST)).size:
        value, place = numbers[large[0]], f" at row {large[0]}" * (len(numbers) > 1)
        raise DalangError(
            f"the column `{name}` has {f'{value:g}'.replace('inf', 'Inf')}{place}, "
            "which is too large for a network",
            "correct that cell, or empty it",
        )


def _not_a_number(name: str, cell: str, place: str) -> DalangError:
    return DalangError(f'the model takes numbers in the column `{name}`, but {place} "{cell[:40]}"')
