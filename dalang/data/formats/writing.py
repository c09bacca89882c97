"""Writing a file whole, or adding to its end, with gzip if its name asks for that."""

import codecs
import contextlib
import gzip
import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO, cast

from dalang.base.cluster import CLUSTER
from dalang.base.errors import DalangError
from dalang.base.files import STANDARD_STREAM, explain_os_error, replacing
from dalang.data.formats import sources
from dalang.data.formats.recognising import refuse_binary


@contextlib.contextmanager
def writing(path: Path, *, append: bool = False) -> Iterator[IO[bytes]]:
    """An open file whose bytes reach `path` once they are whole, or not at all."""
    with _appending(path) if append and is_stored(path) else _replacing(path) as file:
        if not _is_packed(path):
            yield file
            return
        with gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0) as packed:
            yield cast(IO[bytes], packed)


def is_stored(path: Path) -> bool:
    """Whether this names a file, new or not, and not a pipe, a device or standard output."""
    return path != STANDARD_STREAM and (os.path.isfile(path) or not os.path.exists(path))  # noqa: PTH110, PTH113 (`Path`'s raise for a name that is too long)


def _is_packed(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


@contextlib.contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    with replacing(path) as scratch, scratch.open("wb") as file:
        yield file


@contextlib.contextmanager
def _appending(path: Path) -> Iterator[IO[bytes]]:
    """The bytes go in one write, so that those of other programs do not fall among them."""
    yield (added := io.BytesIO())
    if not CLUSTER.leads:
        return
    try:
        with path.open("ab", buffering=0) as file:
            size, rest = file.tell(), added.getbuffer()
            try:
                while rest:
                    rest = rest[file.write(rest) :]
            except OSError:
                file.truncate(size)
                raise
    except OSError as error:
        missing = isinstance(error, FileNotFoundError)
        cause = f"there is no folder {path.parent}" if missing else str(error.strerror).lower()
        raise DalangError(f"cannot write {path}: {cause}") from error


def first_line(path: Path, longest: int = sources.LONGEST_LINE) -> str | None:
    """That of a file to add to, or None if it has nothing yet. UTF-8 must be able to follow it."""
    if not is_stored(path) or not os.path.exists(path) or not path.stat().st_size:  # noqa: PTH110
        return None
    if (_bytes_at(path, 0, 2) == b"\x1f\x8b") != _is_packed(path):
        raise DalangError(
            f"cannot add to {path}: its name must end in .gz if, and only if, it is packed"
        )
    with sources.reading(path) as file:
        head = file.read(1 << 12) + file.readline(longest)
    refuse_binary(head, str(path))
    try:
        text = codecs.getincrementaldecoder("utf_8_sig")().decode(head)
    except UnicodeError:
        raise DalangError(
            f"cannot add to {path}, which is not in UTF-8", "read it and write it again first"
        ) from None
    return io.StringIO(text, newline=None).readline().removesuffix("\n") if text else None


def line_break(path: Path) -> bytes:
    """What makes sure that added text starts on a new line of a file that is not empty."""
    # Only unpacking all of a gzip file would show its end, and readers pass over a blank line.
    return b"\n" if _is_packed(path) or _bytes_at(path, -1, 1) != b"\n" else b""


def _bytes_at(path: Path, place: int, count: int) -> bytes:
    try:
        with path.open("rb") as file:
            file.seek(place, io.SEEK_END if place < 0 else io.SEEK_SET)
            return file.read(count)
    except OSError as error:
        raise explain_os_error(error) from error
