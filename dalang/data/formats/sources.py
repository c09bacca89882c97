"""Opening a local file or standard input, compressed or not, as bytes and as lines of text."""

import codecs
import contextlib
import gzip
import io
import mmap
import os
import re
import sys
import zlib
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import IO, Any, cast

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.files import STANDARD_STREAM, detect_encoding, explain_os_error
from dalang.base.memory import check_fits
from dalang.data.formats.recognising import refuse_binary, refuse_other_format

Bytes = bytes | mmap.mmap

SAMPLE_BYTES = 1 << 16
LONGEST_LINE = 100_000_000

_ADDRESSES = ("http:", "https:", "ftp:", "s3:", "rtsp:", "rtmp:", "tcp:", "udp:")
_GZIP = b"\x1f\x8b"
_LONE_RETURN = re.compile(rb"\r(?!\n)")
_ENCODING_HINT = 'name its encoding, such as encoding = "cp1252" or "shift_jis"'


def source_name(path: Path) -> str:
    return "standard input" if path == STANDARD_STREAM else str(path)


def refuse_address(path: Path) -> None:
    if path.parts and path.parts[0].lower() in _ADDRESSES and not path.exists():
        raise DalangError("only local files can be read, not addresses", "download the file first")


@contextlib.contextmanager
def reading(path: Path) -> Iterator[io.BufferedReader]:
    """A file's bytes, unpacked if need be, with each failure to read them put into words."""
    refuse_address(path)
    try:
        with contextlib.ExitStack() as stack:
            if path == STANDARD_STREAM:
                file: Any = getattr(sys.stdin, "buffer", None)
                if not isinstance(file, io.BufferedReader):
                    raise DalangError("there is no standard input to read here")
            else:
                file = stack.enter_context(path.open("rb", buffering=SAMPLE_BYTES))
            if file.peek(2).startswith(_GZIP):
                file = _Unpacked(gzip.GzipFile(fileobj=file), SAMPLE_BYTES)
            yield file
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise DalangError(f"{source_name(path)} is a damaged or cut-off gzip file") from error
    except OSError as error:
        raise explain_os_error(error) from error


class _Unpacked(io.BufferedReader):
    """Its bytes are not those on the disk, so nothing may read them by file descriptor."""


def require_stored(file: io.BufferedReader, path: Path) -> None:
    """Raise unless any part of the file can be read by itself."""
    if isinstance(file, _Unpacked) or not file.seekable() or path == STANDARD_STREAM:
        raise DalangError(
            f"{source_name(path)} is compressed or a pipe, so it cannot be read a part at a time",
            "save it as a plain file first",
        )


def whole(file: io.BufferedReader, name: str) -> IO[bytes]:
    """The same bytes in a form that can be read twice: the file itself, or a copy in memory."""
    if file.seekable() and not isinstance(file, _Unpacked) and file.tell() == 0:
        check_fits([file.seek(0, io.SEEK_END)], f"reading {name}", item_bytes=1)
        file.seek(0)
        return file
    copy = io.BytesIO()
    while copy.write(file.read(1 << 24)):
        check_fits([copy.tell()], f"reading {name}", item_bytes=4)
    copy.seek(0)
    return copy


def encoding_of(data: bytes, name: str, given: str | None, *, cut: bool = False) -> str:
    """The encoding that was named, or else that of `data`, which may be `cut` from more."""
    refuse_binary(data[:SAMPLE_BYTES], name)
    if given is not None:
        try:
            "a".encode(given)
        except (LookupError, ValueError):
            raise DalangError(f'there is no encoding "{given}"', _ENCODING_HINT) from None
        return given
    marked = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if cut and marked and not data.startswith(codecs.BOM_UTF32_LE):
        return "utf_16"  # where the byte of a line end may be half of any character
    if cut and (end := max(data.rfind(b"\n"), data.rfind(b"\r")) + 1):
        data = data[:end]  # on a whole character
    try:
        return detect_encoding(data, name)
    except DalangError as error:
        raise DalangError(error.message, _ENCODING_HINT) from None


def text_lines(file: IO[bytes], name: str, encoding: str) -> Generator[str]:
    """Lines as they arrive. A byte that does not fit the encoding becomes a lone surrogate."""
    text = io.TextIOWrapper(cast(io.BytesIO, file), encoding, errors="surrogateescape")
    try:
        line = text.readline(LONGEST_LINE + 1).removeprefix("\ufeff")
        while line:
            if len(line) >= LONGEST_LINE:  # a feed with no line ends would fill the memory
                raise DalangError(f"{name} has a line of {LONGEST_LINE:,} characters or more")
            yield line
            line = text.readline(LONGEST_LINE)
    except UnicodeError:
        raise wrong_encoding(name, encoding) from None
    finally:
        if not file.closed:
            text.detach()


def wrong_encoding(place: str, encoding: str) -> DalangError:
    return DalangError(f"{place} is not text in {encoding.replace('_', '-')}", _ENCODING_HINT)


def read_text(path: Path, encoding: str | None) -> str:
    """A whole file as text, with every line end as a newline."""
    name = source_name(path)
    with reading(path) as file:
        return _decoded(whole(file, name).read(), name, encoding)


def as_utf8(stream: io.BufferedReader, name: str, encoding: str | None) -> tuple[IO[bytes], Bytes]:
    """A table of text in UTF-8 with a newline in each line end, as a file and as its bytes."""
    refuse_other_format(stream.peek(), name)
    file = whole(stream, name)
    is_mapped = file is stream and os.fstat(file.fileno()).st_size > SAMPLE_BYTES
    data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if is_mapped else file.read()
    is_ascii = np.frombuffer(data, np.uint8).max(initial=0) < 128
    is_utf8 = not encoding and (is_ascii or encoding_of(bytes(data), name, None) == "utf_8")
    if not is_utf8 or (data.find(b"\r") >= 0 and _LONE_RETURN.search(data)):
        data = _decoded(bytes(data), name, encoding).encode()
    return io.BytesIO(data) if isinstance(data, bytes) else file, data


def _decoded(data: bytes, name: str, encoding: str | None) -> str:
    encoding = encoding_of(data, name, encoding)
    try:
        return io.TextIOWrapper(io.BytesIO(data), encoding).read().removeprefix("\ufeff")
    except UnicodeError:
        raise wrong_encoding(name, encoding) from None
