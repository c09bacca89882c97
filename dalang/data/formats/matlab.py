"""Reading MATLAB's .mat files, of formats 4 to 7."""

import math
import warnings
from pathlib import Path
from typing import IO, Any

import numpy as np
import scipy.io

from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.data.formats import sources
from dalang.data.formats.arrays import chosen, exact
from dalang.data.formats.recognising import MAT, refuse_other_format
from dalang.data.table.missing import Marks

_ONE_BY_NAME = "read the other variables one at a time, by name"
_SAVE_AGAIN = "save it again in MATLAB or Octave, with save(name, '-v7')"


def read_mat(path: Path, only: str | None, missing: Marks | None = None) -> dict[str, Any]:
    """Every variable of a file by name, or `only` one."""
    with sources.reading(path) as stream:
        refuse_other_format(head := stream.peek(), str(path), MAT)
        if head.startswith(b"MATLAB 7."):
            raise DalangError(
                f"{path} is in MATLAB's format 7.3, which cannot be read", _SAVE_AGAIN
            )
        file = sources.whole(stream, str(path))
        try:
            stored = _variables(file)
            places = {name: f"`{name}` in {path}" for name in chosen(stored, only, path)}
            check_fits([sum(stored[name][1] for name in places)], f"reading {path}")
            return {n: _load(stored[n][0], n, place, missing) for n, place in places.items()}
        except (DalangError, MemoryError):
            raise
        except Exception as error:  # damage shows as almost any kind
            message = f"{path} is not a MATLAB file, or it is damaged"
            raise DalangError(message, _SAVE_AGAIN) from error


def _variables(file: IO[bytes]) -> dict[str, tuple[IO[bytes], int]]:
    """For each name, a file that holds it and its number of elements. Nothing is unpacked."""
    is_old = scipy.io.matlab.matfile_version(file)[0] == 0
    variables = {}
    for name, part in [("4", file)] if is_old else scipy.io.matlab.varmats_from_mat(file):
        if name == "None":  # a table or a string, which SciPy cannot list and names wrongly
            variables[scipy.io.loadmat(part)[name].item()[0].decode()] = part, 0
        elif name:  # MATLAB's own store for those has no name
            listed = scipy.io.whosmat(part)
            variables |= {name: (part, math.prod(shape)) for name, shape, _ in listed}
    return variables


def _load(file: IO[bytes], name: str, place: str, missing: Marks | None) -> Any:
    try:
        # SciPy only warns as it drops an imaginary part, or passes over what it cannot read.
        with warnings.catch_warnings(action="error"):
            read = scipy.io.loadmat(file, variable_names=[name], mat_dtype=True, spmatrix=False)
    except np.exceptions.ComplexWarning:
        raise _complex(place) from None
    return _value(read.get(name), place, missing)


def _complex(place: str) -> DalangError:
    return DalangError(f"{place} holds complex numbers, which a script cannot", _ONE_BY_NAME)


def _value(array: Any, place: str, missing: Marks | None) -> Any:
    if hasattr(array, "toarray"):
        check_fits(array.shape, f"the sparse matrix {place}, once it is filled in,")
        array = array.toarray()
    if type(array) is not np.ndarray:
        raise DalangError(
            f"{place} holds a MATLAB object, such as a table, a string or a function",
            f"save table2struct(t) or cellstr(s) in its place, or {_ONE_BY_NAME}",
        )
    if array.dtype.kind == "c":
        raise _complex(place)
    if array.dtype.kind == "U":  # the rows of a matrix of characters are padded to one length
        rows = array.tolist() if len(array) < 2 else np.strings.rstrip(array, " ").tolist()
        return rows if len(rows) > 1 else "".join(rows)
    if array.ndim == 2 and min(array.shape) <= 1 and (array.size or max(array.shape) <= 1):
        is_cell = array.dtype.kind == "O"  # a cell of one item is still a List
        array = array.reshape(() if array.size == 1 and not is_cell else -1)
    if array.dtype.kind in "fiub":
        return exact(array, place, missing)

    def converted(item: Any) -> Any:
        if type(item) is list:
            return [*map(converted, item)]
        if type(item) is tuple:
            return dict(zip(array.dtype.names, map(converted, item), strict=True))
        return {} if item is None else _value(item, place, missing)  # a struct with no fields

    return converted(array.tolist())
