"""Reading MATLAB's .mat files, of formats 4 to 7."""

import io
import math
import struct
import warnings
import zlib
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
_HEADER_BYTES, _DEEPEST = 128, 200
_MATRIX, _COMPRESSED = 14, 15
_PLAIN_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_SPARSE, _OBJECT = 5, 17
_FLAGS_TAG = [6, 8]
_PLAIN_PARTS = dict.fromkeys(range(4, 16), 4) | {_SPARSE: 6}  # by class: characters and numbers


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
    is_old, variables = _is_old(file), {}
    for name, part in [("4", file)] if is_old else scipy.io.matlab.varmats_from_mat(file):
        if name == "None":  # a table or a string, which SciPy cannot list and names wrongly
            variables[scipy.io.loadmat(_checked(part, name))[name].item()[0].decode()] = part, 0
        elif name:  # MATLAB's own store for those has no name
            listed = scipy.io.whosmat(part)
            variables |= {name: (part, math.prod(shape)) for name, shape, _ in listed}
    return variables


def _is_old(file: IO[bytes]) -> bool:
    return bool(scipy.io.matlab.matfile_version(file)[0] == 0)


def _checked(variable: IO[bytes], place: str) -> IO[bytes]:
    """A file of one variable, unpacked. SciPy would crash the process at a wrong tag in it."""
    variable.seek(0)
    header, data = variable.read(_HEADER_BYTES), variable.read()
    order = "<" if header.endswith(b"IM") else ">"
    if struct.unpack_from(f"{order}I", data)[0] == _COMPRESSED:
        unpacking = zlib.decompressobj()
        tag = unpacking.decompress(data[8:], 8)
        size = struct.unpack(f"{order}II", tag)[1]
        check_fits([size], f"unpacking {place}", item_bytes=3)
        data = tag + unpacking.decompress(unpacking.unconsumed_tail, size + 8)
    _element_types(memoryview(data), order, 0)
    return io.BytesIO(header + data)


def _element_types(data: memoryview, order: str, depth: int) -> list[int]:
    """The types of the elements in a run of them."""
    types, at = [], 0
    while at < len(data):
        kind, size = struct.unpack_from(f"{order}II", data, at)
        if kind >> 16:  # a small element, which lies within its tag
            kind, size = kind & 0xFFFF, 0
        if kind not in _PLAIN_TYPES and (kind != _MATRIX or depth > _DEEPEST):
            raise ValueError("an unknown element")
        if kind == _MATRIX and size:
            _check_matrix(data[at + 8 : at + 8 + size], order, depth + 1)
        types.append(kind)
        at += 8 + size + -size % 8
    return types


def _check_matrix(data: memoryview, order: str, depth: int) -> None:
    parts = _element_types(data, order, depth)
    *tag, flags, _, shape_type, shape_bytes = struct.unpack_from(f"{order}6I", data)
    kind, is_complex = flags & 0xFF, bool(flags & 0x800)
    # SciPy does not read the first tag, and a small second one would hide the shape from this.
    if tag != _FLAGS_TAG or (kind != _OBJECT and shape_type not in _PLAIN_TYPES):
        raise ValueError("a matrix that does not start with its flags and its shape")
    if kind in _PLAIN_PARTS and (_MATRIX in parts or len(parts) < _PLAIN_PARTS[kind] + is_complex):
        raise ValueError("a matrix without the parts of its class")
    if kind not in (_SPARSE, _OBJECT):
        shape = struct.unpack_from(f"{order}{shape_bytes // 4}I", data, 24)
        if len(shape) < 2 or math.prod(shape) > len(data):
            raise ValueError("a shape that the matrix does not fill")


def _load(file: IO[bytes], name: str, place: str, missing: Marks | None) -> Any:
    file = file if _is_old(file) else _checked(file, place)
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
        array = array.tocsc()
        array.check_format()  # `toarray` trusts the indices
        if (np.diff(array.indptr) < 0).any():  # which that overlooks if there are no values
            raise ValueError("columns out of order")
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
