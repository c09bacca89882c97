"""Turning a Table's columns into numbers for a model. An encoding is plain data, fit for JSON."""

import functools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.base.wording import listing, nearest
from dalang.data.table.cells import TRUTHS, any_number, is_word
from dalang.data.table.table import Cell, Column, Table, is_text, missing, stray_cell

Feature: TypeAlias = dict[str, Any]
"""`{name, categories}`, with None for a gap; or `{name, fill, marks_gaps}` for numbers."""

Part = TypeVar("Part")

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


def inputs_of(
    features: Sequence[Feature],
    choices: Callable[[Feature], Iterable[Part]],
    filled: Callable[[Feature], tuple[Part, Part]],
) -> list[Part]:
    """A model's inputs in their order, be they a row's numbers, columns or the nodes of a graph.

    `choices` tells of each category whether it is the cell's. `filled` gives the number with any
    gap filled, and whether there was one.
    """
    parts: list[Part] = []
    for feature in features:
        if "categories" in feature:
            parts += choices(feature)
        else:
            parts += filled(feature)[: 1 + feature["marks_gaps"]]
    return parts


def sources(features: Sequence[Feature]) -> list[str]:
    """For each number of an encoded row, the column that it comes from."""
    return inputs_of(
        features, lambda f: [f["name"]] * len(f["categories"]), lambda f: (f["name"], f["name"])
    )


def encode(features: Sequence[Feature], data: Table | Mapping[str, Cell]) -> NDArray[np.float64]:
    """A Table's rows as numbers, or one row. A category that is not known sets none of its own."""
    given: Mapping[str, Any] = data.columns if isinstance(data, Table) else data
    _require_columns(features, given, "Record" if given is data else "Table")
    if isinstance(data, Table):
        check_fits((data.height, len(sources(features))), "this Table as numbers")

    def read(feature: Feature) -> Any:
        cells = given[name := feature["name"]]
        if given is data and not (cells is None or isinstance(cells, float | str | bool)):
            raise DalangError(
                f"a Record is one sample, so its `{name}` must be a single value",
                "table(record) makes a Table of several",
            )
        return cells

    parts = inputs_of(features, lambda f: _choices(f, read(f)), lambda f: _filled(f, read(f)))
    return np.array(parts, float) if given is data else np.stack(parts, axis=1, dtype=float)


def _choices(feature: Feature, cells: Cell | Column) -> list[Any]:
    categories = feature["categories"]
    if isinstance(cells, np.ndarray):
        place = functools.cache(lambda cell: _place(cell, categories))
        chosen: Any = np.array([place(_or_none(cell)) for cell in cells.tolist()])
    else:
        chosen = _place(_or_none(cells), categories)
    return [chosen == place for place in range(len(categories))]


def _filled(feature: Feature, cells: Cell | Column) -> tuple[Any, Any]:
    name = feature["name"]
    if isinstance(cells, str):
        raise _not_a_number(name, cells, "this Record has")
    if not isinstance(cells, np.ndarray):
        if cells and abs(cells) > _LARGEST:
            _check_size(name, np.array([cells]))
        return (feature["fill"], True) if _or_none(cells) is None else (cells, False)
    gaps = missing(cells)
    if is_text(cells) and not gaps.all():
        row, cell = stray_cell(cells) or (gaps.argmin(), cells[gaps.argmin()])
        raise _not_a_number(name, cell, f"row {row} has")
    _check_size(name, numbers := np.where(gaps, feature["fill"], cells).astype(float))
    return numbers, gaps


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
