"""The Table: named columns of one length, held as NumPy arrays that Tables may share."""

import functools
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.base.wording import counted, listing, suggest
from dalang.data.table.cells import is_number, is_word

Column = NDArray[Any]
"""Floats with NaN where missing, Bools, or objects: strings with None where missing."""

Cell = float | bool | str | None

_ROWS_AT_A_TIME = 1024


def is_text(column: Column) -> bool:
    return column.dtype.kind == "O"


def missing(column: Column) -> NDArray[np.bool_]:
    return np.equal(column, np.array(None)) if is_text(column) else np.isnan(column)


def rows_of_gaps(columns: Iterable[Column]) -> NDArray[np.intp]:
    """The rows in which each of one or more columns has a gap."""
    return np.flatnonzero(functools.reduce(np.logical_and, map(missing, columns)))


def with_gaps(column: Column, rows: NDArray[np.intp]) -> Column:
    """The cells in these rows, and a missing one for each -1."""
    if rows.min(initial=0) >= 0:
        return column.take(rows)
    return np.append(column, np.array(None) if is_text(column) else np.nan).take(rows)


def of_one_type(columns: Sequence[Column], what: str) -> list[Column]:
    """Columns that are to be stacked or compared. One with no values takes the others' type."""
    if len({column.dtype for column in columns}) == 1:
        return list(columns)
    kinds = {is_text(column) for column in columns if not missing(column).all()}
    if len(kinds) > 1:
        text = next(c for c in columns if is_text(c) and not missing(c).all())
        raise DalangError(
            f'{what} holds text, such as "{text[~missing(text)][0][:40]}", in one place '
            "and numbers in another",
            "number(column) makes numbers of text, and map(column, string) text of numbers",
        )
    if True in kinds:
        return [c if is_text(c) else np.full(len(c), None) for c in columns]
    return [np.full(len(c), np.nan) if is_text(c) else np.asarray(c, float) for c in columns]


def as_column(name: str, values: Any) -> Column:
    """A column from a vector, or from a list of numbers or of strings with None for gaps."""
    if isinstance(values, np.ndarray) and values.shape[1:] in ((), (1,)) and values.ndim:
        return values if values.ndim == 1 else values.reshape(-1)
    if not isinstance(values, list):
        raise DalangError(f"the column `{name}` must be a Vector or a List")
    kinds = set(map(type, values))
    if kinds == {bool}:
        return np.array(values, bool)
    if kinds <= {float, bool, type(None)}:
        return np.array(values, float)
    if not kinds <= {str, type(None)}:
        raise DalangError(f"the column `{name}` must hold only Numbers or only Strings, or none")
    return np.fromiter(values, object, len(values))


def stray_cell(column: Column) -> tuple[int, str] | None:
    """The row and text of the first word in a text column that is mostly numbers."""
    cells: list[str] = [cell or "" for cell in column.tolist()]
    sample = [cell for cell in cells[:: len(cells) // 1000 + 1] if cell]
    if 2 * sum(map(is_number, sample)) <= len(sample):
        return None
    return next(((row, cell) for row, cell in enumerate(cells) if is_word(cell)), None)


class Table:
    """Columns by name. A change gives a new Table, which shares the columns it leaves alone."""

    prints_every_row = False

    def __init__(self, columns: Mapping[str, Column], categorical: Iterable[str] = ()) -> None:
        self.columns: Mapping[str, Column] = dict(columns)
        self.categorical = frozenset(name for name in categorical if name in columns)
        """The columns whose numbers came as categories, as from a pandas Categorical."""
        first = next(iter(columns), "")
        self.height = len(columns.get(first, ()))
        for name, column in columns.items():
            if len(column) != self.height:
                raise DalangError(
                    f"the column `{name}` has {counted(len(column), 'row')}, "
                    f"but `{first}` has {self.height}"
                )

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, len(self.columns)

    def column(self, name: str) -> Column:
        if name not in self.columns:
            hint = suggest(name, self.columns, "columns")
            raise DalangError(f"this Table has no column `{name}`", hint)
        return self.columns[name]

    def select(self, names: Iterable[str]) -> "Table":
        return Table({name: self.column(name) for name in names}, self.categorical)

    def drop(self, names: Iterable[str]) -> "Table":
        dropped = self.select(names).columns
        return self.select(name for name in self.columns if name not in dropped)

    def with_column(self, name: str, column: Column) -> "Table":
        if self.columns and len(column) != self.height:
            raise DalangError(
                f"the column `{name}` has {counted(len(column), 'row')}, "
                f"but the Table has {self.height}"
            )
        return Table({**self.columns, name: column}, self.categorical - {name})

    def take(self, rows: slice | NDArray[Any]) -> "Table":
        """The rows that a slice, a mask or an array of indices selects."""
        if isinstance(rows, slice) and 2 * len(range(self.height)[rows]) < self.height:
            rows = np.arange(*rows.indices(self.height))  # a view would keep every row alive
        return Table(
            {name: column[rows] for name, column in self.columns.items()}, self.categorical
        )

    def in_full(self) -> "Table":
        """The same, but printed with all its rows."""
        table = Table(self.columns, self.categorical)
        table.prints_every_row = True
        return table

    def row(self, index: int) -> dict[str, Cell]:
        return {name: column.item(index) for name, column in self.columns.items()}

    def rows(self, kind: Callable[[Any], dict[str, Cell]] = dict) -> Iterator[dict[str, Cell]]:
        names = itertools.repeat([*self.columns])
        for start in range(0, self.height, _ROWS_AT_A_TIME):
            block = [c[start : start + _ROWS_AT_A_TIME].tolist() for c in self.columns.values()]
            yield from map(kind, map(zip, names, zip(*block, strict=True)))

    def to_matrix(self) -> NDArray[np.float64]:
        for name, column in self.columns.items():
            if is_text(column):
                hint = f'leave it out with drop(table, "{name}"), or let fit_table encode it'
                raise not_numbers(name, column, hint)
        check_fits(self.shape, "this Matrix")
        matrix = np.empty(self.shape)
        for index, column in enumerate(self.columns.values()):
            matrix[:, index] = column
        return matrix

    def equals(self, other: "Table", tolerance: float = 0.0) -> bool:
        """Whether both have the same columns, in the same order."""
        is_close = functools.partial(np.allclose, rtol=0, atol=tolerance, equal_nan=True)
        if list(self.columns) != list(other.columns) or self.height != other.height:
            return False
        return all(
            np.array_equal(a, b) or (not is_text(a) and not is_text(b) and is_close(a, b))
            for a, b in zip(self.columns.values(), other.columns.values(), strict=True)
        )


def from_rows(rows: Sequence[Mapping[str, Any]]) -> Table:
    """A field that some rows lack is missing in those rows."""
    names = dict.fromkeys(itertools.chain.from_iterable(rows))
    return Table({name: as_column(name, [row.get(name) for row in rows]) for name in names})


def check_names(names: Iterable[str], hint: str) -> None:
    """Raise if a result's columns would not all have names of their own."""
    if twice := [f"`{name}`" for name, count in Counter(names).items() if count > 1]:
        raise DalangError(f"the result would have two columns named {listing(twice)}", hint)


def not_numbers(name: str, column: Column, hint: str) -> DalangError:
    if stray := stray_cell(column):
        return DalangError(
            f'the column `{name}` is text, because row {stray[0]} holds "{stray[1][:40]}"',
            "correct that cell in the file, or empty it",
        )
    return DalangError(f"the column `{name}` holds text, not numbers", hint)
