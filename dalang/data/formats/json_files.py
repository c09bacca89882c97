"""Reading and writing JSON and JSON Lines files."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.base.wording import suggest
from dalang.data.formats import sources
from dalang.data.formats.json_values import (
    as_text,
    check_depth,
    documents,
    is_long,
    json_numbers,
    one_document,
    value_of,
)
from dalang.data.formats.recognising import JSON, JSON_LINES, refuse_other_format
from dalang.data.formats.writing import first_line, line_break, writing
from dalang.data.table.cells import TRUTHS, is_gap, to_number
from dalang.data.table.missing import NOTHING_DECLARED, Marks, Missing
from dalang.data.table.table import Column, Table

Types = Mapping[str, str]
"""The columns that are declared as "number", "text" or "bool"."""

_NOTHING = type(None)
_ROWS_AT_A_TIME = 256


def is_named_for_lines(path: Path) -> bool:
    return any(ending.lower() in (".jsonl", ".ndjson") for ending in path.suffixes[-2:])


def read_json(
    path: Path, at: Sequence[str], lines: bool, encoding: str | None, missing: Missing, types: Types
) -> Any:
    """A Table for a list of objects, and otherwise the plain value."""
    name, text = sources.source_name(path), sources.read_text(path, encoding)

    def parts() -> Iterator[Any]:
        try:
            yield from (_part(document, at, name) for document in documents(text, name))
        except DalangError as error:
            refuse_other_format(text[: 1 << 16].encode(), name, JSON, JSON_LINES)
            if text.lstrip()[:1].isalnum():
                error.hint = "read_csv reads a table of text"
            raise

    rest = parts()
    first = [*itertools.islice(rest, 2)]
    lines = lines or is_named_for_lines(path) or len(first) > 1
    if not lines and not first:
        raise DalangError(f"{name} is empty")
    rows: Iterable[Any] = itertools.chain(first, rest)
    if is_paged := {*map(type, first)} == {list}:
        rows = (row for page in rows for row in (page if type(page) is list else [None]))
    if (lines or is_paged) and (fields := _by_field(rows, name)) is not None:
        return _table(fields, name, missing, types)
    if missing or types:
        option = "missing" if missing else "types"
        raise DalangError(f"`{option}` is for a table, but {name} is not a list of objects")
    return value_of([*parts()] if lines else first[0])


def _part(document: Any, at: Sequence[str], name: str) -> Any:
    for field in at:
        fields = document if type(document) is dict else {}
        if field not in fields:
            raise DalangError(f"{name} has no field `{field}`", suggest(field, fields, "fields"))
        document = fields[field]
    return document


def _by_field(rows: Iterable[Any], source: str) -> dict[str, list[Any]] | None:
    """Each field's value in every row, or None if some row is not an object."""
    fields: dict[str, list[Any]] = {}
    rows, height = iter(rows), 0
    # A block at a time, so that a long file's objects are never all in memory.
    while block := [*itertools.islice(rows, _ROWS_AT_A_TIME)]:
        if {*map(type, block)} != {dict}:
            return None
        new = [f for f in dict.fromkeys(itertools.chain.from_iterable(block)) if f not in fields]
        check_fits([height + len(block), len(fields) + len(new)], f"the table in {source}")
        fields |= {field: [None] * height for field in new}
        for field, cells in fields.items():
            cells += map(dict.get, block, itertools.repeat(field))
        height += len(block)
    return fields


def _table(fields: dict[str, list[Any]], source: str, missing: Missing, types: Types) -> Table:
    columns: dict[str, Column] = {}

    def add(fields: dict[str, list[Any]], prefix: str, depth: int) -> None:
        check_depth(depth)
        for field, cells in fields.items():
            name = prefix + field
            check_fits([len(cells), len(columns) + 1], f"the table in {source}")
            kinds = {*map(type, cells)} - {_NOTHING}
            if kinds == {dict} and any(cells) and name not in types:
                add(_by_field((cell or {} for cell in cells), source) or {}, f"{name}.", depth + 1)
            elif name in columns:
                raise DalangError(
                    f"two fields of {source} would both be the column `{name}`",
                    "read_rows and parse_json keep objects inside one another",
                )
            else:
                if (marks := missing.of(name)) or name in types:
                    kind, place = types.get(name), f"the column `{name}` of {source}"
                    cells = [_as_declared(cell, marks, kind, place) for cell in cells]
                    kinds = {*map(type, cells)} - {_NOTHING}
                columns[name] = _column(cells, kinds, types.get(name))

    add(fields, "", 1)
    missing.check_names([*columns], source)
    for name in types.keys() - columns.keys():
        message = f"`types` names the column `{name}`, which {source} does not have"
        raise DalangError(message, suggest(name, columns, "columns"))
    return Table(columns)


def _column(cells: list[Any], kinds: set[type], declared: str | None) -> Column:
    """`kinds` are the types of the cells that are not None."""
    if kinds == {bool} and None not in cells:
        return np.array(cells)
    whole = [cell for cell in cells if type(cell) is int] if int in kinds else []
    has_long = is_long(max(map(abs, whole), default=0))
    if kinds - {str} in ({int}, {float}, {int, float}) and not has_long:
        if str not in kinds:
            return np.array(cells, float)
        if all(map(is_gap, {cell for cell in cells if type(cell) is str})):  # such as "" or "NaN"
            return np.array([math.nan if type(cell) is str else cell for cell in cells], float)
    if kinds <= {bool} and declared != "text":
        return np.array(cells, float)
    if kinds != {str}:
        cells = [cell if type(cell) is str else _spelt(cell) for cell in cells]
    return np.fromiter(cells, object, len(cells))


def _spelt(cell: Any) -> str | None:
    return None if cell is None or cell != cell else as_text(cell)  # Python writes a gap as NaN


def table_rows(table: Table) -> list[dict[str, Any]]:
    columns = map(json_numbers, table.columns.values())
    return [dict(zip(table.columns, row, strict=True)) for row in zip(*columns, strict=True)]


def write_json(documents: Iterable[Any], path: Path, indent: int | None, append: bool) -> None:
    """Each document on a line of its own, or on several if it is indented."""
    start = first_line(path) if append else None
    if start and start.strip():
        try:
            is_line = type(one_document(start, str(path))) is dict or is_named_for_lines(path)
        except DalangError:
            is_line = False
        if not is_line:
            raise DalangError(f"cannot add to {path}, which is not JSON Lines")
    with writing(path, append=append) as file:
        file.write(b"" if start is None else line_break(path))
        for document in documents:
            file.write(f"{as_text(document, indent)}\n".encode(errors="replace"))


def json_rows(
    lines: Iterable[str], name: str, missing: Missing = NOTHING_DECLARED, types: Types | None = None
) -> Iterator[dict[str, Any] | DalangError]:
    """The object on each line that is not blank, as it arrives, or the error of a bad line.

    The error is given, not raised, so that the caller may go on. Fields may hold lists, dicts and
    arrays, so a row still needs `to_value`.
    """
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                yield _row(line.rstrip(), name, number, missing, types or {})
            except DalangError as error:
                yield error


def _row(line: str, name: str, number: int, missing: Missing, types: Types) -> dict[str, Any]:
    try:
        line.encode()
    except UnicodeError:
        raise DalangError(f"line {number} of {name} has bytes that are not text") from None
    document = one_document(line, name, number)
    if type(document) is not dict:
        raise DalangError(f"line {number} of {name} is not a JSON object: {line[:40]!r}")
    if missing or types:
        for field, item in document.items():
            place = f"the field `{field}` on line {number} of {name}"
            document[field] = _as_declared(item, missing.of(field), types.get(field), place)
    row: dict[str, Any] = value_of(document)
    return row


def _as_declared(item: Any, marks: Marks, kind: str | None, place: str) -> Any:
    """None for a mark of a missing value, and otherwise of the type that was declared, if any."""
    is_number = type(item) in (int, float)
    if item in marks.among_numbers if is_number else type(item) is str and marks.match(item):
        item = None
    if kind is None:
        return item
    text = item if type(item) is str else _spelt(item)
    if kind == "text":
        return text
    if text is None or is_gap(text):
        return math.nan if kind == "number" else None
    number = TRUTHS.get(text.lower(), to_number(text, "."))
    if number is None or (kind == "bool" and number not in (0, 1)):
        raise DalangError(
            f"{place} is declared as {kind}, but has {as_text(item)[:40]}",
            "if that marks a missing value, give it as `missing`",
        )
    return bool(number) if kind == "bool" else number
