"""Writing CSV and text, and reading and writing Parquet and NumPy files."""

import contextlib
import gzip
import io
from collections.abc import Iterator
from pathlib import Path
from tokenize import TokenError
from types import SimpleNamespace
from typing import IO, Any, cast

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.exact import LARGEST_EXACT, first_inexact
from dalang.base.files import replacing
from dalang.base.memory import check_fits
from dalang.data.formats import sources
from dalang.data.lazy_polars import pl
from dalang.data.table.cells import guarded
from dalang.data.table.frames import from_polars, to_polars
from dalang.data.table.missing import NOTHING_DECLARED, Marks, Missing
from dalang.data.table.table import Column, Table, is_text, rows_of_gaps


@contextlib.contextmanager
def _writing(path: Path) -> Iterator[IO[bytes]]:
    """An open file that replaces `path` once it is whole, compressed if the name ends in .gz."""
    with replacing(path) as scratch, scratch.open("wb") as file:
        if path.suffix.lower() != ".gz":
            yield file
            return
        with gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0) as packed:
            yield cast(IO[bytes], packed)


def write_text(text: str, path: Path) -> None:
    with _writing(path) as file:
        file.write(text.encode(errors="surrogateescape"))


def write_csv(table: Table, path: Path) -> None:
    if not table.columns:
        raise DalangError("a Table with no columns cannot be written as CSV")
    frame = to_polars(Table({guarded(name): _guard(c) for name, c in table.columns.items()}))
    whole = [guarded(name) for name, column in table.columns.items() if _is_whole(column)]
    frame = frame.cast(dict.fromkeys(whole, pl.Int64))
    # A row of empty cells would be read back as no row at all.
    has_empty_row = len(rows_of_gaps(table.columns.values())) > 0
    quote_text = _needs_quotes(table)
    separator = "\t" if ".tsv" in path.suffixes[-2:] else ","
    step = (1 << 22) // frame.width + 1
    with _writing(path) as file:
        for start in range(0, max(frame.height, 1), step):
            text = frame.slice(start, step).write_csv(
                include_header=start == 0,
                separator=separator,
                null_value="N/A" if has_empty_row else "",
                quote_style="non_numeric" if quote_text else "necessary",
            )
            file.write(text.encode())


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
    safe = {cell: guarded(cell) if cell else None for cell in set(cells)}
    return np.fromiter(map(safe.__getitem__, cells), object, len(cells))


def _is_whole(column: Column) -> bool:
    if column.dtype.kind != "f":
        return False
    whole = (column == np.floor(column)) & (np.abs(column) < LARGEST_EXACT)
    return bool((whole | np.isnan(column)).all())


def write_parquet(table: Table, path: Path) -> None:
    packed = io.BytesIO()  # Polars would blame a full disk on the file's format
    to_polars(table).write_parquet(packed)
    with _writing(path) as file:
        file.write(packed.getbuffer())


def read_parquet(path: Path, missing: Missing = NOTHING_DECLARED) -> Table:
    with sources.reading(path) as stream:
        file = sources.whole(stream, str(path))
        try:
            scan = pl.scan_parquet(file)
            check_fits(
                [scan.select(pl.len()).collect().item(), len(scan.collect_schema())], str(path)
            )
            missing.check_names(scan.collect_schema().names(), str(path))
            return from_polars(scan.collect(), missing)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise DalangError(f"{path} is not a Parquet file, or it is damaged") from error


def write_npy(array: NDArray[Any], path: Path) -> None:
    with _writing(path) as file:
        # Given the file itself, NumPy writes around Python, and does not say why a write failed.
        np.save(SimpleNamespace(write=file.write), array, allow_pickle=False)


def read_npy(path: Path, missing: Marks | None = None) -> NDArray[Any]:
    """The numbers, Bools or strings in a .npy file. Nothing is ever unpickled."""
    array = _stored_array(path)
    gaps = missing.places(array) if missing else np.False_
    if (long := first_inexact(array[~gaps] if gaps.any() else array)) is not None:
        if array.ndim > 1:
            raise DalangError(
                f"{path} holds {long}, which a Number would round: it is above 2^53",
                "save identifiers as an array of one axis, which is read as text; "
                "or accept the rounding, and save the array as floats",
            )
        array = array.astype(str)
    if not gaps.any():
        return array
    return np.where(gaps, np.array(None) if array.dtype.kind == "U" else np.nan, array)


def _stored_array(path: Path) -> NDArray[Any]:
    with sources.reading(path) as stream:
        file = sources.whole(stream, str(path))
        try:
            shape, dtype = _npy_header(file)
            if dtype.kind not in "fiubU":
                kind = (
                    "Python objects, which could run code" if dtype.hasobject else f"{dtype} values"
                )
                raise DalangError(f"{path} holds {kind}", "save it as an array of plain numbers")
            check_fits(shape, f"the array in {path}", max(8, dtype.itemsize))
            file.seek(0)
            return np.lib.format.read_array(file, allow_pickle=False)
        except (ValueError, TypeError, SyntaxError, TokenError) as error:  # its header is Python
            hint = "unzip a .npz file first" if path.suffix == ".npz" else None
            raise DalangError(f"{path} is not a .npy file, or it is damaged", hint) from error


def _npy_header(file: IO[bytes]) -> tuple[tuple[int, ...], np.dtype[Any]]:
    npy = np.lib.format
    read = (
        npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    )
    shape, _, dtype = read(file)
    return shape, dtype
