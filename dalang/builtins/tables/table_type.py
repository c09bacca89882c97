"""What the language's own operations mean for a Table: fields, indexing, loops and printing."""

from collections.abc import Sequence
from types import NoneType
from typing import Annotated, Any, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.wording import counted
from dalang.data.table.frames import from_frame
from dalang.data.table.keys import Rows, numbered
from dalang.data.table.reshaping import stack
from dalang.data.table.table import (
    Column,
    Table,
    as_column,
    from_rows,
    is_text,
    missing,
    of_one_type,
)
from dalang.data.table.table_text import table_text
from dalang.interp.binding.parameters import Accepts, Mismatch
from dalang.interp.runtime import indexing, literals
from dalang.interp.values import generic, ownership, printing, types
from dalang.interp.values.arrays import Array, is_traced, unwrap
from dalang.interp.values.types import List, Record, Value

types.register_type(Table, "Table")
types.FOREIGN_CONVERTERS.append(from_frame)
types.register_equality(Table, Table.equals)
printing.show.register(Table, lambda table: table_text(table, printing.show))
generic.field_names.register(Table, lambda table: table.columns.keys())
generic.shape.register(Table, lambda table: table.shape)
generic.items.register(Table, lambda table: table.rows(Record))

_TAKEN_AS_THEY_ARE = {"f": (float, bool, NoneType), "b": (bool,), "O": (str, NoneType)}

# A text column becomes a List once, so that `t.name[i]` in a loop does not copy it each time.
_LISTS: WeakKeyDictionary[Table, dict[str, List]] = WeakKeyDictionary()


@generic.field.register(Table)
def _column(table: Table, name: str) -> Any:
    column = table.column(name)
    if not is_text(column):
        return column
    lists = _LISTS.setdefault(table, {})
    if name not in lists:
        lists[name] = List(column.tolist())
    return lists[name]


def column_of(name: str, item: Value, height: int) -> Column:
    """A script's value as a column; a single value fills `height` rows."""
    if item is None or isinstance(item, float | bool | str):
        return as_column(name, [item]).repeat(height)
    return as_column(name, item.data if isinstance(item, Array) else item)


def _column_values(value: Value) -> Column:
    if not isinstance(value, Array | List) or is_traced(unwrap(value)):
        raise Mismatch
    try:
        return column_of("", value, 0)
    except DalangError:
        raise Mismatch from None


ColumnValues: TypeAlias = Annotated[
    Column, Accepts("a Vector or a List of Strings", _column_values)
]
Groups: TypeAlias = Table | str | ColumnValues
"""What says which group each row is in: a key, a Table of keys, or a column's name."""


def group_numbers(group: Groups | None, height: int, owner: object = None) -> Rows | None:
    """A name is that of a column of the `owner`, if that is a Table."""
    if group is None:
        return None
    if isinstance(group, Table):
        keys = group
    elif isinstance(group, str):
        if not isinstance(owner, Table):
            raise DalangError(
                "`group` names a column, but there is no Table to find it in",
                f'give a value for each row, as in group = table["{group}"]',
            )
        keys = owner.select([group])
    else:
        keys = Table({"": group})
    if keys.height != height:
        raise DalangError(f"`group` has {counted(keys.height, 'row')}, but must have {height}")
    return numbered(keys)[1]


def _stacked(parts: Sequence[Value]) -> Table:
    """A Record is a row, and `[]` is nothing, so that `all = [all; part]` can start from it."""
    tables = []
    for part in parts:
        if isinstance(part, Record):
            part = from_rows([part])
        if isinstance(part, Table):
            tables.append(part)
        elif not (isinstance(part, Array | List) and generic.shape(part) == (0,)):
            raise DalangError(f"cannot stack a Table with {printing.describe(part)}")
    return stack(tables)


literals.STACKERS[Table] = _stacked


@generic.with_field.register(Table)
def _with_column(table: Table, name: str, item: Value) -> Table:
    return table.with_column(name, column_of(name, item, table.height))


def _locate(table: Table, indices: tuple[Value, ...]) -> tuple[Any, str | list[str]]:
    """The rows that indices select, and one column's name or a list of names."""
    if len(indices) > 2:
        raise DalangError(f"a Table takes 2 indices, but was given {len(indices)}")
    everything = indexing.Span(None, None)
    if len(indices) == 1:
        by_name = isinstance(indices[0], str | List)
        indices = (everything, indices[0]) if by_name else (indices[0], everything)
    rows, columns = indexing.resolve(indices[0], table.height, "row"), indices[1]
    if isinstance(columns, List) and all(isinstance(name, str) for name in columns):
        columns = list(columns)
    elif not isinstance(columns, str):
        columns = indexing.resolve(columns, len(table.columns), "column")
    if is_traced(rows) or is_traced(columns):
        raise DalangError("a traced index can select only from an array", "use to_matrix(table)")
    if isinstance(columns, str | list):
        return rows, columns
    names = list(table.columns)
    return rows, [names[i] for i in columns] if isinstance(columns, np.ndarray) else names[columns]


def _is_every_row(rows: Any, table: Table) -> bool:
    return isinstance(rows, slice) and rows == slice(0, table.height)


@indexing.index.register(Table)
def _(table: Table, indices: tuple[Value, ...]) -> Any:
    rows, names = _locate(table, indices)
    if isinstance(names, str):
        if _is_every_row(rows, table):
            return _column(table, names)
        if isinstance(rows, slice):
            return table.select([names]).take(rows).column(names)
        return table.column(names)[rows]
    chosen = table.select(names)
    return Record(chosen.row(rows)) if isinstance(rows, int) else chosen.take(rows)


@indexing.with_index.register(Table)
def _(table: Table, indices: tuple[Value, ...], item: Value) -> Table:
    rows, names = _locate(table, indices)
    if isinstance(names, str) and _is_every_row(rows, table):
        return _with_column(table, names, item)
    parts = {names: item} if isinstance(names, str) else _parts(names, item, isinstance(rows, int))
    changed = {name: _written(name, table.column(name), rows, part) for name, part in parts.items()}
    return Table({**table.columns, **changed}, table.categorical)


@ownership.store_in_place.register(Table)
def _(table: Table, path: ownership.Path, item: Value) -> bool:
    """`t.x[i] = v`, `t[i, "x"] = v` or `t[i, :] = record`, when nothing else holds the columns."""
    match path:
        case [str(name) | [str(name)], [float(row)]] | [[float(row), str(name)]]:
            cells = {name: item}
        case [[float(row)] | [float(row), indexing.Span(None, None)]] if (
            isinstance(item, Record) and item.keys() == table.columns.keys()
        ):
            cells = item
        case _:
            return False
    if not all(_is_free_for(table, name, cell) for name, cell in cells.items()):
        return False
    at, lists = indexing.resolve(row, table.height, "row"), _LISTS.get(table, {})
    for name, cell in cells.items():
        table.columns[name][at] = cell
        if name in lists and ownership.is_sole(lists, name):
            lists[name][at] = cell
        else:
            lists.pop(name, None)
    return True


def _is_free_for(table: Table, name: str, cell: Value) -> bool:
    """Whether a Table's column can take this cell as it is, with nothing else seeing it."""
    suits = (
        name in table.columns and type(cell) in _TAKEN_AS_THEY_ARE[table.columns[name].dtype.kind]
    )
    return suits and ownership.owns_array(table.columns, name)


def _parts(names: list[str], item: Value, one_row: bool) -> dict[str, Value]:
    """What each of several columns is given when `item` is assigned across them."""
    if isinstance(item, Table | Record):
        if set(generic.field_names(item)) != set(names):
            raise DalangError(f"this {types.type_name(item)} has other columns than it replaces")
        return {name: generic.get_field(item, name) for name in names}
    if not isinstance(item, Array | List):
        return dict.fromkeys(names, item)
    across = Array(item.data.T) if isinstance(item, Array) else item
    if len(parts := list(generic.iterate(across))) == len(names):
        return dict(zip(names, parts, strict=True))
    if len(names) == 1 and not one_row:
        return {names[0]: item}
    raise DalangError(f"cannot put {printing.describe(item)} into {counted(len(names), 'column')}")


def alike(column: Column, new: Column, what: str, item: Value) -> list[Column]:
    """A column, and the cells of an `item` that is to be put into it, as one type."""
    try:
        return of_one_type([column, new], what)
    except DalangError:
        kind = "text" if is_text(column) else "numbers"
        message = f"{what} holds {kind}, so it cannot take {printing.describe(item)}"
        raise DalangError(message) from None


def _written(name: str, column: Column, rows: Any, item: Value) -> Column:
    places = np.size(column[rows])
    new = column_of(name, item, places)
    if len(new) != places:
        raise DalangError(f"cannot put {printing.describe(item)} into {counted(places, 'row')}")
    if not places:
        return column
    if is_text(column) and missing(new).all():  # it stays text, even if it is left with none
        new = np.full(places, None)
    column, new = alike(column, new, f"the column `{name}`", item)
    written = column.copy()
    written[rows] = new[0] if isinstance(rows, int) else new
    return written
