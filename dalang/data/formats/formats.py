"""Writing CSV and text, and reading and writing Parquet files."""

import contextlib
import csv
import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.exact import LARGEST_EXACT
from dalang.base.memory import check_fits
from dalang.base.wording import listing
from dalang.data.formats import sources
from dalang.data.formats.arrays import Reader
from dalang.data.formats.recognising import PARQUET, refuse_other_format
from dalang.data.formats.writing import first_line, is_stored, line_break, writing
from dalang.data.lazy_polars import pl
from dalang.data.table.cells import GAPS, guarded
from dalang.data.table.frames import from_polars, to_polars
from dalang.data.table.missing import NOTHING_DECLARED, Missing
from dalang.data.table.table import Column, Table, is_text, rows_of_gaps

_READ_AHEAD = 4


def write_text(text: str, path: Path, append: bool = False) -> None:
    if append:
        first_line(path, longest=0)  # which refuses a file that this text would spoil
    with writing(path, append=append) as file:
        file.write(text.encode(errors="surrogateescape"))


def write_csv(table: Table, path: Path, append: bool = False) -> None:
    if not table.columns:
        raise DalangError("a Table with no columns cannot be written as CSV")
    frame = to_polars(Table({guarded(name): _guard(c) for name, c in table.columns.items()}))
    whole = [guarded(name) for name, column in table.columns.items() if _is_whole(column)]
    frame = frame.cast(dict.fromkeys(whole, pl.Int64))
    # A row of empty cells would be read back as no row at all.
    has_empty_row = len(rows_of_gaps(table.columns.values())) > 0
    quote_text = _needs_quotes(table)
    separator = "\t" if ".tsv" in path.suffixes[-2:] else ","
    if (header := first_line(path) if append else None) is not None:
        frame = frame[_same_names(header, separator, frame.columns, path)]
    named = not append or (header is None and is_stored(path))
    step = (1 << 22) // frame.width + 1
    with writing(path, append=append) as file:
        file.write(b"" if header is None else line_break(path))
        for start in range(0, max(frame.height, 1), step):
            text = frame.slice(start, step).write_csv(
                include_header=named and start == 0,
                separator=separator,
                null_value="N/A" if has_empty_row else "",
                quote_style="non_numeric" if quote_text else "necessary",
            )
            file.write(text.encode())


def _same_names(header: str, separator: str, names: list[str], path: Path) -> list[str]:
    """The names in a file's first line, which must be those of the rows to add."""
    stored = next(csv.reader([header], delimiter=separator), [])
    if sorted(stored) != sorted(names):
        raise DalangError(
            f"cannot add to {path}: its first line names {listing(map(repr, stored)) or 'nothing'},"
            f" but the Table has {listing(map(repr, names))}"
        )
    return stored


def _needs_quotes(table: Table) -> bool:
    """Whether some text, unquoted, could pass for a comment or for the cells of another dialect."""
    columns = [table.columns, *(c.tolist() for c in table.columns.values() if is_text(c))]
    inside = ";|\t" + ", " * (len(table.columns) == 1)
    for cells in columns:
        joined = "\0".join(["", *filter(None, cells)])
        if any(mark in joined for mark in [*inside, "\0#", "\0`", "\0'", "\0sep="]):
            return True
    return False


def _guard(column: Column) -> Column:
    if not is_text(column):
        return column
    cells = column.tolist()
    doubtful = {cell for cell in cells if cell in GAPS or (cell and not cell[0].isalnum())}
    safe = {cell: guarded(cell) or None for cell in doubtful}
    return np.fromiter(map(safe.get, cells, cells), object, len(cells))


def _is_whole(column: Column) -> bool:
    if column.dtype.kind != "f":
        return False
    whole = (column == np.floor(column)) & (np.abs(column) < LARGEST_EXACT)
    return bool((whole | np.isnan(column)).all())


def write_parquet(table: Table, path: Path) -> None:
    packed = io.BytesIO()  # Polars would blame a full disk on the file's format
    to_polars(table).write_parquet(packed)
    with writing(path) as file:
        file.write(packed.getbuffer())


def read_parquet(path: Path, missing: Missing = NOTHING_DECLARED) -> Table:
    with sources.reading(path) as stream:
        refuse_other_format(stream.peek(), str(path), PARQUET)
        file = sources.whole(stream, str(path))
        with _as_parquet(path):
            check_fits(_shape(scan := pl.scan_parquet(file), path, missing), str(path))
            return from_polars(scan.collect(), missing)


def parquet_rows(path: Path, missing: Missing) -> tuple[tuple[int, ...], Reader]:
    """A Parquet file's shape, and a function that reads its rows from a start up to a stop."""
    with sources.reading(path) as file, _as_parquet(path):
        sources.require_stored(file, path)
        shape = _shape(scan := pl.scan_parquet(path.absolute(), glob=False), path, missing)
        # One long identifier makes its whole column text.
        wholes = pl.col(pl.Int64, pl.UInt64, pl.Int128).cast(pl.Float64).abs().max()
        sizes = scan.select(wholes).collect(engine="streaming")
        long = {x.name: pl.String for x in sizes if (x.item() or 0) >= LARGEST_EXACT}

    first, frame = 0, pl.DataFrame()

    def read(start: int, stop: int) -> Table:
        nonlocal first, frame
        if not first <= start <= stop <= first + frame.height:
            with _as_parquet(path):  # each slice unpacks its pages anew, so it serves several reads
                first, frame = start, scan.slice(start, _READ_AHEAD * (stop - start)).collect()
        return from_polars(frame[start - first : stop - first].cast(long), missing)  # type: ignore[arg-type]

    return shape, read


def _shape(scan: "pl.LazyFrame", path: Path, missing: Missing) -> tuple[int, int]:
    missing.check_names(names := scan.collect_schema().names(), str(path))
    return scan.select(pl.len()).collect().item(), len(names)


@contextlib.contextmanager
def _as_parquet(path: Path) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise DalangError(f"{path} is not a Parquet file, or it is damaged") from error
