"""The safetensors file around a model: its version and its checksum."""

import contextlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.files import explain_os_error, replacing

VERSION = 2

Description: TypeAlias = dict[str, Any]
Arrays: TypeAlias = dict[str, NDArray[Any]]

METADATA = "dalang_model"
_CHECKSUM = "checksum"
_LONGEST_HEADER = 100_000_000  # bytes; the library reads no more
_UPGRADE = "upgrade Dalang to load it"


class Unknown(Exception):
    """A sound file holds something that a later release has added."""


class Malformed(Exception):
    """A file's parts contradict each other."""


def write(path: Path, description: Description, arrays: Arrays, private: bool = False) -> None:
    # The library's `save` holds the file twice in memory. Its `save_file` loses the permissions,
    # and leaves a file under a name of its own if the process is killed.
    text = json.dumps({"version": VERSION, **description}, allow_nan=False)
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    arrays[_CHECKSUM] = np.frombuffer(checksum(text, arrays), np.uint8)
    # With the widest first, every array is aligned.
    arrays = dict(sorted(arrays.items(), key=lambda named: (-named[1].itemsize, named[0])))
    header = _header(text, arrays)
    if len(header) > _LONGEST_HEADER:
        raise DalangError(
            f"cannot write {path}: the model's labels, names and layers take over 100 MB"
        )
    with replacing(path, private=private) as scratch, scratch.open("wb") as file:
        file.writelines([len(header).to_bytes(8, "little"), header, *map(_bytes, arrays.values())])


def _header(text: str, arrays: Arrays) -> bytes:
    entries: dict[str, Any] = {"__metadata__": {METADATA: text}}
    end = 0
    for name, array in arrays.items():
        entries[name] = {
            "dtype": f"{array.dtype.kind.upper()}{8 * array.itemsize}",
            "shape": array.shape,
            "data_offsets": (end, end := end + array.nbytes),
        }
    header = json.dumps(entries, separators=(",", ":")).encode()
    return header + b" " * (-len(header) % 8)


def _bytes(array: NDArray[Any]) -> memoryview:
    return array.reshape(-1).view(np.uint8).data


def read(path: Path) -> tuple[Description, Arrays]:
    """The parts of a file that is whole, and in a format that this release knows."""
    import safetensors

    start = first_bytes(path)
    try:
        with safetensors.safe_open(path, "numpy", backend="pread") as file, interpreting(path):
            text = (file.metadata() or {}).get(METADATA)
            if text is None:
                raise DalangError(f"{path} is a safetensors file, but not a Dalang model")
            description = json.loads(text)
            if (version := description.pop("version")) > VERSION:
                raise Unknown(f"format version {version:g}")
            arrays: Arrays = file.get_tensors()
    except safetensors.SafetensorError:
        if start[8:10] != b'{"':  # a length, and then the header
            raise DalangError(f"{path} is not a Dalang model file") from None
        raise DalangError(f"{path} is cut short or damaged") from None
    if bytes(arrays.pop(_CHECKSUM, b"")) != checksum(text, arrays, version):
        raise DalangError(f"{path} is damaged: its content does not match its checksum")
    return description, arrays


def checksum(text: str, arrays: Mapping[str, NDArray[Any]], version: int = VERSION) -> bytes:
    import hashlib

    import xxhash

    digest = (hashlib.sha256 if version == 1 else xxhash.xxh3_128)(text.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"\n{name} {array.dtype.name} {list(array.shape)}\n".encode())
        digest.update(_bytes(array))
    return digest.digest()


@contextlib.contextmanager
def interpreting(path: Path) -> Iterator[None]:
    """Blame the file for whatever goes wrong while its content is put to use."""
    try:
        yield
    except Unknown as unknown:
        raise DalangError(f"{path} comes from a newer Dalang: it has {unknown}", _UPGRADE) from None
    except Malformed as fault:
        raise DalangError(f"{path} is damaged: {fault}") from None
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        raise DalangError(f"{path} is damaged: it does not describe a model") from error


def first_bytes(path: Path) -> bytes:
    if path.exists() and not path.is_file():
        raise DalangError(f"{path} is {'a folder' if path.is_dir() else 'not a regular file'}")
    try:
        with path.open("rb") as file:
            start = file.read(10)
    except OSError as error:
        raise explain_os_error(error) from None
    if not start:
        raise DalangError(f"{path} is empty")
    return start
