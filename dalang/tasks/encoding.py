"""Turning a Table's columns into numbers for a model. An encoding is plain data, fit for JSON."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.base.wording import listing, nearest
from dalang.data.table.cells import TRUTHS
from dalang.data.table.dates import parse_in_style
from dalang.data.table.table import Cell, Column, Table, is_text, missing, stray_cell
from dalang.tasks.cell_features import (
    calendar,
    hashed_words,
    not_single,
    number_in,
    seconds_of,
    too_large,
)

Feature: TypeAlias = dict[str, Any]
"""Some of a model's inputs, which all come from the column `name`. Its other keys tell its kind:

    number    `fill` for a gap; with `marks_gaps`, a second input marks one
    gap       `marks`: 1 for a gap
    date      `date_parts`, which are places in `date_inputs`, `fill` in seconds, and the `style`
              of dates that are not ISO
    choice    `categories`, with None for a gap: an input for each
    tokens    `size` inputs, which are the `codes` of the cell or of its `words`, and then zeros.
              Words are made of `letters`

`familiar` is the share of the training rows whose category is known.
"""
Kind: TypeAlias = Literal["number", "gap", "date", "choice", "tokens"]

_LARGEST = 1e38  # that a 32-bit network can take


def kind_of(feature: Feature) -> Kind:
    if "marks_gaps" in feature:
        return "number"
    if "categories" in feature:
        return "choice"
    return "gap" if "marks" in feature else "date" if "date_parts" in feature else "tokens"


def width_of(feature: Feature) -> int:
    if (kind := kind_of(feature)) in ("number", "gap"):
        return 1 + int(feature.get("marks_gaps", 0))
    parts = feature.get("categories") or feature.get("date_parts")
    return int(feature["size"]) if kind == "tokens" else len(parts or ())


def sources(features: Sequence[Feature]) -> list[str]:
    """For each number of an encoded row, the column that it comes from."""
    return [feature["name"] for feature in features for _ in range(width_of(feature))]


def encode(
    features: Sequence[Feature],
    data: Table | Mapping[str, Cell],
    note: Callable[[str], None] = lambda text: None,
) -> NDArray[np.float64]:
    """A Table's rows as numbers, or one row. A category that is not known sets none of its own."""
    if not isinstance(data, Table):
        return _encoded_row(features, data)
    _require_columns(features, data.columns, "Table")
    check_fits(shape := (data.height, sum(map(width_of, features))), "this Table as numbers")
    encoded, start = np.empty(shape), 0
    for feature in features:
        own = encoded[:, start : (start := start + width_of(feature))]
        own[...] = _column_inputs(feature, data.columns[feature["name"]])
        if kind_of(feature) in ("choice", "tokens") and len(own) > 1:
            known = own.any(axis=1) | missing(data.columns[feature["name"]])
            if known.mean() < feature.get("familiar", 1) / 2:
                note(
                    f"{1 - known.mean():.0%} of the values in the column `{feature['name']}` are "
                    "new to the model, so it has nothing to go by there"
                )
    return encoded


def _encoded_row(features: Sequence[Feature], row: Mapping[str, Any]) -> NDArray[np.float64]:
    inputs: list[float] = []
    for feature in features:
        if (name := feature["name"]) not in row:
            _require_columns(features, row, "Record")
        if not ((cell := row[name]) is None or isinstance(cell, (float, str, bool))):
            raise not_single(name, "table(record) makes a Table of several")
        inputs += _CELL_INPUTS[kind_of(feature)](feature, None if cell != cell else cell)
    return np.fromiter(inputs, float, len(inputs))


def _column_inputs(feature: Feature, column: Column) -> NDArray[Any]:
    if (kind := kind_of(feature)) == "gap":
        return missing(column)[:, None]
    if kind == "number":
        return _numbers(feature, column)
    places: dict[Cell, int] = {}
    cells = (None if cell != cell else cell for cell in column.tolist())
    rows = np.fromiter((places.setdefault(x, len(places)) for x in cells), np.intp, len(column))
    if kind == "date":
        seconds = np.array(_seconds(feature, [*places]))
        return date_inputs(seconds)[:, feature["date_parts"]][rows]
    distinct = np.empty((len(places), width_of(feature)), np.float32)
    for cell, place in places.items():
        distinct[place] = _CELL_INPUTS[kind](feature, cell)
    return distinct[rows]


def _numbers(feature: Feature, column: Column) -> NDArray[np.float64]:
    name, gaps = feature["name"], missing(column)
    if is_text(column) and not gaps.all():
        row, cell = stray_cell(column) or (gaps.argmin(), column[gaps.argmin()])
        raise _not_a_number(name, cell, f"row {row} has")
    check_size(name, numbers := np.where(gaps, feature["fill"], column).astype(float))
    return np.column_stack([numbers, gaps][: width_of(feature)])


def _number(feature: Feature, cell: Cell) -> list[float]:
    if isinstance(cell, str):
        raise _not_a_number(feature["name"], cell, "this Record has")
    if cell and abs(cell) > _LARGEST:
        raise too_large(feature["name"], cell)
    number = feature["fill"] if cell is None else cell
    return [number, cell is None] if feature["marks_gaps"] else [number]


def date_inputs(seconds: Any) -> NDArray[np.float64]:
    """Along a new last axis: the time itself, and then its place in the calendar."""
    return np.concatenate([np.asarray(seconds)[..., None], calendar(seconds)], axis=-1)


def _date(feature: Feature, cell: Cell) -> list[float]:
    (seconds,) = _seconds(feature, [cell])
    inputs: list[float] = date_inputs(seconds)[feature["date_parts"]].tolist()
    return inputs


def _seconds(feature: Feature, cells: Sequence[Cell]) -> list[float]:
    """A date may be written as in training, or as 2024-12-31 is."""
    texts = [as_text(cell) for cell in cells if cell is not None]
    found: dict[str, Any] = dict(zip(texts, map(seconds_of, texts), strict=True))
    if "style" in feature and texts:
        style = feature["style"]
        read = parse_in_style(texts, *style) if texts[1:] else _one_in_style(texts[0], *style)
        found |= {text: x for text, x in zip(texts, read.tolist(), strict=True) if x == x}
    if (odd := next((text for text in texts if found[text] is None), None)) is not None:
        example = date(2024, 12, 31).strftime(feature.get("style", ["%Y-%m-%d"])[0])
        raise DalangError(
            f"the model takes dates such as {example} in the column `{feature['name']}`, "
            f'but it has "{odd[:40]}"'
        )
    return [feature["fill"] if cell is None else found[as_text(cell)] for cell in cells]


@functools.lru_cache(4096)
def _one_in_style(text: str, pattern: str, last_year: int | None) -> NDArray[np.float64]:
    """Polars is slow to call, and rows that come one at a time repeat their dates."""
    return parse_in_style([text], pattern, last_year)


def _choice(feature: Feature, cell: Cell) -> list[float]:
    inputs = [0.0] * len(categories := feature["categories"])
    if cell in categories:
        inputs[categories.index(cell)] = 1.0
    elif len(alike := [at for at, x in enumerate(categories) if x and _spells(x, cell)]) == 1:
        inputs[alike[0]] = 1.0
    return inputs


def _spells(text: str, cell: Cell) -> bool:
    if isinstance(cell, str):
        return folded(cell) == folded(text)
    # A file that happens to hold only the categories "1" and "1.50" is read as numbers.
    meaning = TRUTHS.get(text.lower()) if isinstance(cell, bool) else number_in(text)
    return cell is not None and meaning == cell


def _tokens(feature: Feature, cell: Cell) -> list[float]:
    codes, size = feature["codes"], feature["size"]
    tokens = () if cell is None else tokens_of(as_text(cell), words=feature["words"])
    known = [codes[token] for token in tokens if token in codes][:size]
    return known + [0.0] * (size - len(known))


def tokens_of(text: str, *, words: bool) -> list[str]:
    return hashed_words(text) if words else [text]


def as_text(cell: float | bool | str) -> str:
    if isinstance(cell, str | bool):
        return cell if isinstance(cell, str) else str(cell).lower()
    return str(int(cell)) if math.isfinite(cell) and cell.is_integer() else repr(cell)


def folded(text: str) -> str:
    return text.strip().casefold()


_CELL_INPUTS: dict[Kind, Callable[[Feature, Cell], list[float]]] = {
    "number": _number,
    "gap": lambda feature, cell: [cell is None],
    "date": _date,
    "choice": _choice,
    "tokens": _tokens,
}


def _require_columns(features: Sequence[Feature], given: Mapping[str, Any], what: str) -> None:
    needed = dict.fromkeys(feature["name"] for feature in features)
    if absent := [name for name in needed if name not in given]:
        near = nearest(absent[0], set(given) - set(needed))
        raise DalangError(
            f"the model needs the column{'s' * (len(absent) > 1)} "
            f"{listing(f'`{name}`' for name in absent)}, which this {what} lacks",
            f"is it the one named `{near}`?" if near else "give none for a value that is unknown",
        )


def check_size(name: str, numbers: Column) -> None:
    if (large := np.flatnonzero(np.abs(numbers.astype(float, copy=False)) > _LARGEST)).size:
        raise too_large(name, numbers[large[0]], large[0] if len(numbers) > 1 else None)


def _not_a_number(name: str, cell: str, place: str) -> DalangError:
    return DalangError(f'the model takes numbers in the column `{name}`, but {place} "{cell[:40]}"')
