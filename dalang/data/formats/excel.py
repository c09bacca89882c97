"""A workbook's sheets as grids of text, for the CSV reader's rules to find the table in."""

import contextlib
import datetime
import io
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import python_calamine as calamine

from dalang.base.errors import DalangError
from dalang.base.exact import LARGEST_EXACT
from dalang.base.memory import check_fits
from dalang.base.wording import counted, listing, note, suggest
from dalang.data.formats import sources
from dalang.data.formats.recognising import WORKBOOK, ZIP, format_of, refuse_other_format
from dalang.data.table.cells import to_number


class Sheet(NamedTuple):
    source: str
    rows: list[list[str]]
    decimal: str


def sheet_names(path: Path) -> list[str]:
    with _opened(path) as book:
        return _shown(book)


def read_sheet(path: Path, which: str | int | None, decimal: str | None, joined: int) -> Sheet:
    """A sheet from its first row. `joined` is the number of rows that make up the names."""
    with _opened(path) as book:
        chosen = _chosen(book, which, sources.source_name(path))
        try:
            sheet = book.get_sheet_by_name(chosen, load_merged_cells=True)
            merged = sheet.merged_cell_ranges
        except calamine.MergedCellsNotSupported:  # as in an .ods file
            sheet, merged = book.get_sheet_by_name(chosen, load_merged_cells=False), []
        source = f'the sheet "{sheet.name}" of {sources.source_name(path)}'
        if sheet.start is None:
            raise DalangError(f"{source} is empty")
        check_fits([sheet.height, sheet.width], source, item_bytes=100)
        cells = sheet.to_python(preserve_errors=True)
        _fill_merged(cells, merged, sheet.start, joined)
        decimal = decimal or _decimal_of(cells, source)
        above = [[""] * sheet.width] * sheet.start[0]
        return Sheet(source, above + [[_text(c, decimal) for c in row] for row in cells], decimal)


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[calamine.CalamineWorkbook]:
    name = sources.source_name(path)
    with sources.reading(path) as stream:
        refuse_other_format(head := stream.peek(), name, WORKBOOK, ZIP)
        file = io.BytesIO(sources.whole(stream, name).read())
    try:
        if zipfile.is_zipfile(file):
            unpacked = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
            check_fits([unpacked], f"unpacking {name}", item_bytes=2)
        file.seek(0)
        with calamine.CalamineWorkbook.from_filelike(file) as book:
            yield book
    except calamine.PasswordError as error:
        raise DalangError(f"{name} is locked", "save a copy with no password") from error
    except (calamine.CalamineError, zipfile.BadZipFile, NotImplementedError, OSError) as error:
        if format_of(head) is None:
            hint = "read_csv reads a table of text, whatever its name"
            raise DalangError(f"{name} is not a workbook", hint) from error
        raise DalangError(f"{name} cannot be read as a workbook: {error}") from error


def _shown(book: calamine.CalamineWorkbook) -> list[str]:
    """The sheets of cells that a spreadsheet has tabs for."""
    shown = (calamine.SheetTypeEnum.WorkSheet, calamine.SheetVisibleEnum.Visible)
    return [sheet.name for sheet in book.sheets_metadata if (sheet.typ, sheet.visible) == shown]


def _chosen(book: calamine.CalamineWorkbook, which: str | int | None, name: str) -> str:
    names = _shown(book)
    if isinstance(which, str):
        if which not in book.sheet_names:
            raise DalangError(f'{name} has no sheet "{which}"', suggest(which, names, "sheets"))
        return which
    if (which or 0) >= len(names):
        raise DalangError(f"{name} has only {counted(len(names), 'sheet')}", "the first is 0")
    if which is None and len(names) > 1:
        others = listing(f'"{other}"' for other in names[1:])
        note(f'read the sheet "{names[0]}" of {name}, and not {others}; `sheet` chooses one')
    return names[which or 0]


def _fill_merged(
    cells: list[list[Any]], ranges: list[Any], start: tuple[int, int], joined: int
) -> None:
    """A merged cell labels each row beside it; in names of several rows, each column below it."""
    for corners in ranges:
        (top, left), (bottom, right) = ((row - start[0], col - start[1]) for row, col in corners)
        if 0 <= top < len(cells) and 0 <= left < len(first := cells[top]):
            if top < joined > 1:
                first[left : right + 1] = [first[left]] * len(first[left : right + 1])
            else:
                for row in cells[top : bottom + 1]:
                    row[left] = first[left]


def _decimal_of(cells: list[list[Any]], source: str) -> str:
    """The mark in numbers that were typed as text. Real numbers have none, so they cannot tell."""
    texts = dict.fromkeys(c for row in cells for c in row if type(c) is str and "," in c)
    readings = {text: (to_number(text, "."), to_number(text, ",")) for text in texts}
    fitting = {(point is not None, comma is not None) for point, comma in readings.values()}
    if (True, False) in fitting or (False, True) in fitting:
        return "." if (True, False) in fitting else ","
    for text, (point, comma) in readings.items():
        if point is not None and point == point != comma:
            raise DalangError(
                f'{source} has the text "{text}", which may be {point:g} or {comma:g}',
                'write decimal = "." or decimal = ","',
            )
    return "."


def _text(cell: Any, decimal: str) -> str:
    kind = type(cell)
    if kind is datetime.timedelta:
        return _text(cell.total_seconds(), decimal)
    if kind is float:
        whole = cell.is_integer() and abs(cell) <= LARGEST_EXACT
        return str(int(cell)) if whole else repr(cell).replace(".", decimal)
    if kind is calamine.CellError:
        return "#N/A"
    return str(cell).lower() if kind is bool else str(cell)
