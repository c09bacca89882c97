"""Reading text and replacing files whole."""

import codecs
import contextlib
import math
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import charset_normalizer

from dalang.base.cluster import CLUSTER
from dalang.base.errors import DalangError
from dalang.base.wording import nearest

STANDARD_STREAM = Path("-")

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def detect_encoding(data: bytes, name: str) -> str:
    """Which of UTF-8, UTF-16 and Windows-1252 these bytes were saved in."""
    # Almost any bytes pass for Windows-1252, even a damaged file whose mark says otherwise.
    allowed = _ENCODINGS[:-1] if data.startswith(_MARKS) else _ENCODINGS
    # No text is too odd to be read, so little of it need be rated: symbols are as valid as prose.
    matches = charset_normalizer.from_bytes(
        data, steps=1, chunk_size=16, cp_isolation=allowed, threshold=math.inf
    )
    if not matches:
        raise DalangError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252")
    # Not `best()`, which takes a short UTF-8 text such as "€5" for Windows-1252.
    return min((match.encoding for match in matches), key=_ENCODINGS.index)


def decode(data: bytes, name: str) -> str:
    """The text of bytes saved as UTF-8, UTF-16 or Windows-1252, without a byte-order mark."""
    return data.decode(detect_encoding(data, name)).removeprefix("\ufeff")


@contextlib.contextmanager
def replacing(path: Path, *, private: bool = False) -> Iterator[Path]:
    """Give a scratch path that replaces `path` once it is written, so no failure loses a file."""
    try:
        outlet = _outlet(path)
        if outlet is None and keeps_files():
            yield from _through_scratch(real_path(path), private)  # through a link, not over it
        else:
            yield from _through_copy(path.name, outlet if keeps_files() else None)
    except BrokenPipeError:
        raise
    except OSError as error:
        missing = isinstance(error, FileNotFoundError)
        cause = f"there is no folder {path.parent}" if missing else _cause(error)
        raise DalangError(f"cannot write {path}: {cause}", _hint_for(error, path)) from error


def keeps_files() -> bool:
    """Whether what this process writes is kept. Of several, only the leader's files are."""
    return CLUSTER.leads


def named_path(text: str) -> Path:
    """A path that a script is about to use, once no other process has yet to write there."""
    CLUSTER.meet()
    return Path(text).expanduser() if text.startswith("~/") else Path(text)


def real_path(path: Path) -> Path:
    """As `Path.resolve`, which before Python 3.13 raises RuntimeError at a loop of links."""
    return Path(os.path.realpath(path))


def _outlet(path: Path) -> Path | int | None:
    """What to write into, if it cannot be replaced: a pipe, a device or this process's output."""
    if path == STANDARD_STREAM:
        return 1
    for descriptor in (1, 2):  # the shell may have sent it to a file, which must keep its text
        with contextlib.suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                return descriptor
    return path if path.exists() and not path.is_file() else None


def _through_copy(name: str, outlet: Path | int | None) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder, f"scratch{Path(name).suffix}")
        yield scratch
        if outlet is not None:
            sys.stdout.flush()
            closing = isinstance(outlet, Path)
            with scratch.open("rb") as whole, open(outlet, "wb", closefd=closing) as out:
                shutil.copyfileobj(whole, out)


@contextlib.contextmanager
def scratch_beside(target: Path, private: bool = True) -> Iterator[Path]:
    """A new, empty file. On Windows, `tempfile` would try for ever in a protected folder."""
    scratch = target.with_name(f".{target.name[:50]}.{os.urandom(4).hex()}.part")
    try:
        scratch.touch(0o600 if private else 0o666, exist_ok=False)
        yield scratch
    finally:
        with contextlib.suppress(OSError):
            scratch.unlink()


def _through_scratch(target: Path, private: bool) -> Iterator[Path]:
    with scratch_beside(target, private) as scratch:
        if target.exists() and not private:
            shutil.copymode(target, scratch)
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        scratch.replace(target)


def explain_os_error(error: OSError) -> DalangError:
    """Word a failure to open or read a file."""
    if error.filename is None:
        return DalangError(_cause(error))
    path = Path(error.filename)
    if not isinstance(error, FileNotFoundError):
        return DalangError(f"cannot open {path}: {_cause(error)}", _hint_for(error, path))
    hint = None if path.is_absolute() else f"a relative path starts from {Path.cwd()}"
    with contextlib.suppress(OSError):
        if match := nearest(path.name, (entry.name for entry in path.parent.iterdir())):
            hint = f"did you mean {path.parent / match}?"
    return DalangError(f"there is no file {path}", _hint_for(error, path) or hint)


def _hint_for(error: OSError, path: Path) -> str | None:
    if any(escaped in str(path) for escaped in "\t\n\r"):
        return r'in a String, \t, \n and \r are a tab and line ends; write "data/train.csv"'
    if isinstance(error, PermissionError) and sys.platform == "win32":
        return "if another program, such as Excel, has the file open, close it there"
    return None


def _cause(error: OSError) -> str:
    text = error.strerror or str(error)
    return text[:1].lower() + text[1:]
