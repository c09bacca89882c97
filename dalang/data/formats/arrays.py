"""Files of arrays: NumPy's .npy and .npz. Nothing is ever unpickled."""

import math
import os
import zipfile
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from tokenize import TokenError
from types import SimpleNamespace
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.exact import first_inexact
from dalang.base.memory import check_fits
from dalang.base.wording import suggest
from dalang.data.formats import sources
from dalang.data.formats.recognising import NPY, NPZ, ZIP, refuse_other_format
from dalang.data.formats.writing import writing
from dalang.data.table.missing import Marks

Reader = Callable[[int, int], Any]

_BAD_NPY = (ValueError, TypeError, SyntaxError, TokenError)  # its header is Python
_BAD_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError)


def write_npy(array: NDArray[Any], path: Path) -> None:
    with writing(path) as file:
        # Given the file itself, NumPy writes around Python, and does not say why a write failed.
        np.save(SimpleNamespace(write=file.write), array, allow_pickle=False)


def read_npy(path: Path, missing: Marks | None = None) -> NDArray[Any]:
    """The numbers, Bools or strings in a .npy file."""
    with sources.reading(path) as stream:
        refuse_other_format(stream.peek(), str(path), NPY)
        file = sources.whole(stream, str(path))
        try:
            check_fits([_npy_bytes(file, str(path))], f"the array in {path}", item_bytes=1)
            return _npy_array(file, str(path), missing)
        except _BAD_NPY as error:
            raise DalangError(f"{path} is not a .npy file, or it is damaged") from error


def npy_rows(path: Path, missing: Marks | None = None) -> tuple[tuple[int, ...], Reader]:
    """A .npy file's shape, and a function that reads its rows from a start up to a stop."""
    damaged = DalangError(f"{path} is not a .npy file of rows, or it is damaged")
    with sources.reading(path) as file:
        refuse_other_format(file.peek(), str(path), NPY)
        sources.require_stored(file, path)
        try:
            shape, by_column, dtype = _npy_header(file, str(path))
        except _BAD_NPY as error:
            raise damaged from error
        offset, width = file.tell(), math.prod(shape[1:])
        size = math.prod(shape) * dtype.itemsize
        if not (shape and width * dtype.itemsize) or file.seek(0, os.SEEK_END) < offset + size:
            raise damaged

    def read(start: int, stop: int) -> NDArray[Any]:
        rows = np.empty((stop - start, *shape[1:]), dtype, "F" if by_column else "C")
        firsts = range(start, start + width * shape[0], shape[0]) if by_column else [start * width]
        with sources.reading(path) as file:
            for first, room in zip(firsts, rows.ravel("K").reshape(len(firsts), -1), strict=True):
                file.seek(offset + first * dtype.itemsize)
                if file.readinto(room.view(np.uint8).data) < room.nbytes:
                    raise damaged
        return exact(np.strings.decode(rows) if dtype.kind == "S" else rows, str(path), missing)

    return shape, read


def read_npz(path: Path, only: str | None, missing: Marks | None = None) -> dict[str, Any]:
    """Every array of an archive by name, or `only` one."""
    with sources.reading(path) as stream:
        refuse_other_format(stream.peek(), str(path), NPZ, ZIP)
        file = sources.whole(stream, str(path))
        try:
            with zipfile.ZipFile(file) as archive:
                members = {name.removesuffix(".npy"): name for name in archive.namelist()}
                places = {name: f"`{name}` in {path}" for name in chosen(members, only, path)}
                files = {name: archive.open(members[name]) for name in places}
                # Before anything is unpacked, since a small archive may hold any amount.
                needed = sum(_npy_bytes(files[name], place) for name, place in places.items())
                check_fits([needed], f"reading {path}", item_bytes=1)
                return {name: _npy_array(files[name], places[name], missing) for name in places}
        except (*_BAD_NPY, *_BAD_ZIP) as error:
            raise DalangError(f"{path} is not a .npz file, or it is damaged") from error


def chosen(names: Iterable[str], only: str | None, path: Path) -> list[str]:
    if only is not None and only not in names:
        raise DalangError(f"{path} has no `{only}`", suggest(only, names, "names"))
    return [*names] if only is None else [only]


def _npy_bytes(file: IO[bytes], place: str) -> int:
    """The memory that an array will take."""
    shape, _, dtype = _npy_header(file, place)
    file.seek(0)
    # Text becomes Lists, and an empty axis still leaves one for each place on the others.
    return math.prod(filter(None, shape)) * max(8, dtype.itemsize)


def _npy_header(file: IO[bytes], place: str) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    """An array's shape, whether it is stored by column, and its type, if that can be read."""
    npy = np.lib.format
    read = (
        npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    )
    shape, by_column, dtype = read(file)
    if dtype.kind not in "fiubUS":
        kind = "Python objects, which could run code" if dtype.hasobject else f"{dtype} values"
        raise DalangError(f"{place} holds {kind}", "save it as an array of plain numbers")
    return shape, by_column, dtype


def _npy_array(file: IO[bytes], place: str, missing: Marks | None) -> NDArray[Any]:
    array = np.lib.format.read_array(file, allow_pickle=False)
    if array.dtype.kind == "U":  # NumPy takes any four bytes for a character
        array.tobytes().decode("utf-32-be" if array.dtype.str[0] == ">" else "utf-32-le")
    return exact(np.strings.decode(array) if array.dtype.kind == "S" else array, place, missing)


def exact(array: NDArray[Any], place: str, missing: Marks | None) -> NDArray[Any]:
    """With gaps where they are declared, and with no whole number that a float would round."""
    gaps = missing.places(array) if missing else np.False_
    if (long := first_inexact(array[~gaps] if gaps.any() else array)) is not None:
        if array.ndim > 1:
            raise DalangError(
                f"{place} holds {long}, which a Number would round: it is above 2^53",
                "save identifiers as an array of one axis, which is read as text; "
                "or accept the rounding, and save the array as floats",
            )
        array = array.astype(str)
    if not gaps.any():
        return array
    return np.where(gaps, np.array(None) if array.dtype.kind == "U" else np.nan, array)
