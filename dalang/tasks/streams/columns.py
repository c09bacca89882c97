"""A stream's raw rows as numbers. Each cell is read for what it is, so nothing need be fitted.

A column gets a feature for each kind of cell that it has shown. Text is hashed, so that any number
of categories and words take the same room.
"""

import functools
import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import xxhash

from dalang.base.errors import DalangError
from dalang.data.table.table import Table, is_text
from dalang.nn.inputs import checks
from dalang.nn.inputs.codec import Flat
from dalang.nn.layers import Mixture
from dalang.nn.layers.stream.memory import GAP
from dalang.nn.layers.stream.mixture import LARGEST, LIMITS, TOKENS
from dalang.nn.online.stream.building import StreamLayer
from dalang.tasks.cell_features import (
    CALENDAR_SIZE,
    calendar,
    not_single,
    number_in,
    seconds_of,
    too_large,
    words,
)

Feature: TypeAlias = tuple[str, str]
"""A column's name, and a kind."""
Row: TypeAlias = Mapping[str, Any]

_CODE_SIZE = 6
SIZES = {"number": 1, "date": 1 + CALENDAR_SIZE, "category": _CODE_SIZE, "words": 0}
_TOKEN_BITS = 23  # so that 32-bit numbers hold them exactly
_LONGEST_CACHED = 200  # characters


class _Reading(NamedTuple):
    kind: str
    values: tuple[float, ...]
    tokens: frozenset[int] = frozenset()


def _read(name: str, cell: Any) -> _Reading | None:
    if isinstance(cell, str):
        return (_cached_text if len(cell) <= _LONGEST_CACHED else _text)(name, cell)
    if isinstance(cell, float | bool):
        return None if cell != cell else _Reading("number", (cell,))
    if cell is not None:
        raise not_single(name, "give each value a field of its own")
    return None


def _text(name: str, cell: str) -> _Reading | None:
    if not (text := cell.strip().casefold()):
        return None
    if (seconds := seconds_of(cell)) is not None:
        return _Reading("date", (seconds, *calendar(seconds).tolist()))
    number = number_in(cell)
    is_number = number is not None and abs(number) <= LARGEST
    pieces = sorted({text} if is_number else {text, *words(text)})
    seed = xxhash.xxh3_64_intdigest(name.encode(errors="replace"))
    hashes = [xxhash.xxh3_128_digest(piece.encode(errors="replace"), seed) for piece in pieces]
    tokens = frozenset(int.from_bytes(each[-3:]) >> (24 - _TOKEN_BITS) for each in hashes)
    if is_number:  # it may be a reading among typos, or a code
        return _Reading("number", (float(number or 0),), tokens)
    codes = np.frombuffer(b"".join(hashes), np.int8).reshape(len(hashes), -1)[:, :_CODE_SIZE]
    return _Reading("category", tuple((codes.sum(0) / math.sqrt(len(codes))).tolist()), tokens)


_cached_text = functools.lru_cache(4096)(_text)


def _features(name: str, reading: _Reading | None) -> Iterator[Feature]:
    if reading:
        yield name, reading.kind
        yield from [(name, "words")] * bool(reading.tokens)


class Columns(dict[str, Any]):
    """A stream model's encoding: `{target, size, features}`, as plain data. It is never changed.

    `size` is that of the vectors which it takes, or None if it takes Records.
    """

    def __init__(self, plain: Mapping[str, Any]) -> None:
        super().__init__(plain)
        self.target: str | None = plain["target"]
        self.places: dict[Feature, int] = {}
        self.dim = 0
        for feature in plain["features"]:
            self.places[feature["name"], feature["kind"]] = self.dim
            self.dim += SIZES[feature["kind"]]
        self.names = dict.fromkeys(name for name, _ in self.places)
        self.reads_text = any(kind == "words" for _, kind in self.places)
        self._numbers = {name: at for (name, kind), at in self.places.items() if kind == "number"}

    @staticmethod
    def blank(target: str | None = None) -> "Columns":
        return Columns({"target": target, "size": None, "features": []})

    def with_features(self, new: list[Feature]) -> "Columns":
        added = [{"name": name, "kind": kind} for name, kind in new]
        return Columns(self | {"features": [*self["features"], *added]})

    def row(self, cells: Row, layer: StreamLayer) -> tuple[Flat, list[Feature]]:
        """The row as the layer takes it, and the features that it lacks for the rest."""
        tokens: set[int] = set()
        new: list[Feature] = []
        values, numbers = [GAP] * layer.dim, self._numbers
        for name, cell in cells.items():
            if type(cell) in (float, bool) and name in numbers and abs(cell) <= LARGEST:
                values[numbers[name]] = cell
            elif name != self.target and (reading := _read(name, cell)):
                if abs(reading.values[0]) > _largest(layer):
                    raise too_large(name, cell)
                new += [each for each in _features(name, reading) if each not in self.places]
                self._put(name, reading, values, tokens)
        return np.array(values + _listed(tokens) if layer.reads_text else values, float), new

    def rows(self, table: Table, layer: StreamLayer, start: int, stop: int) -> Flat:
        """What `row` gives for each of these rows of a checked Table."""
        rows = np.full((stop - start, layer.width), GAP)
        tokens: list[set[int]] = [set() for _ in rows] if layer.reads_text else []
        for name in self.names.keys() & table.columns.keys():
            if is_text(cells := table.columns[name][start:stop]):
                for index, cell in enumerate(cells.tolist()):
                    if reading := _read(name, cell):
                        self._put(name, reading, rows[index], tokens[index] if tokens else set())
            elif name in self._numbers:
                rows[:, self._numbers[name]] = np.where(np.isnan(cells), GAP, cells)
        if tokens:
            rows[:, layer.dim :] = list(map(_listed, tokens))
        return rows

    def _put(self, name: str, reading: _Reading, values: Any, tokens: set[int]) -> None:
        if (place := self.places.get((name, reading.kind))) is not None:
            values[place : place + len(reading.values)] = reading.values
        if (name, "words") in self.places:
            tokens.update(reading.tokens)

    def lacking(self, table: Table, rows: Any) -> list[Feature]:
        """The features that the chosen rows would add, in the order in which they come."""
        first: dict[Feature, int] = {}
        for name, column in table.columns.items():
            if name == self.target:
                continue
            cells = column[rows]
            if is_text(cells):
                # Going backwards leaves each distinct cell with its first row.
                found = dict(zip(cells[::-1].tolist(), range(len(cells))[::-1], strict=True))
            else:
                found = {cells.item(at): at for at in np.flatnonzero(~np.isnan(cells))[:1]}
            for cell, row in found.items():
                for feature in _features(name, _read(name, cell)):
                    first[feature] = min(row, first.get(feature, row))
        return sorted(
            first.keys() - self.places.keys(), key=lambda x: (first[x], [*first].index(x))
        )

    def require_numbers(self) -> None:
        """For an export."""
        if not self.places:
            raise DalangError("this model has not seen any column yet", "train it first")
        for name, _ in (feature for feature in self.places if feature[1] != "number"):
            raise DalangError(
                f"this model cannot be exported, since ONNX cannot hash the text in `{name}`",
                "use save_model, or train it on columns of numbers alone",
            )

    def check(self, table: Table, layer: StreamLayer) -> None:
        for name, column in table.columns.items():
            if name != self.target and column.dtype == float:
                for row in np.flatnonzero(abs(column) > _largest(layer))[:1]:
                    raise too_large(name, column[row], row)


@functools.lru_cache(16)
def vector_names(size: int) -> list[str]:
    if not 0 < size <= LIMITS["dim"]:
        raise DalangError(f"a stream model takes 1 to {LIMITS['dim']} numbers a row, not {size}")
    return [f"c{index}" for index in range(size)]


def _listed(tokens: set[int]) -> list[float]:
    """Of a text with too many words, those with the lowest hashes, which are a fair sample."""
    return [*sorted(tokens)[:TOKENS], *[GAP] * (TOKENS - len(tokens))]


def _largest(layer: StreamLayer) -> float:
    """A detector need only see that a value is huge."""
    return LARGEST if isinstance(layer, Mixture) else checks.LARGEST
