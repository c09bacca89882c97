"""Telling a file's format from its first bytes, to name the reader that it needs."""

import re
from typing import NamedTuple

from dalang.base.errors import DalangError


class Format(NamedTuple):
    noun: str
    hint: str
    start: bytes
    """A pattern for the first bytes, which no table of text would have."""


_ZIP = rb"PK\x03\x04"
_MEMBER = _ZIP + rb".{26}"  # the name of the first one follows
_FIELD = rb'\{[ \t]*"(?:[^"\\\n]|\\.)*+"[ \t]*:'

PARQUET = Format("a Parquet file", "use read_parquet", rb"PAR1\x15")
NPY = Format("a NumPy file", "use read_npy", rb"\x93NUMPY")
NPZ = Format("a NumPy archive", "use read_npz", _MEMBER + rb"[^\0\n]{0,255}?\.npy")
MAT = Format("a MATLAB file", "use read_mat", rb"MATLAB \d\.\d MAT-file")
WORKBOOK = Format(
    "an Excel workbook",
    "use read_excel",
    rb"\xd0\xcf\x11\xe0|" + _MEMBER + rb"(?:xl/|_rels/|docProps/|\[Content_Types]|mimetype.*sheet)",
)
ZIP = Format("a zip archive", "unpack it first", _ZIP)
PICTURE = Format(
    "a picture",
    "use read_image",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II[*+]\0|MM\0[*+]|RIFF.{4}WEBP|BM.{4}\0{4}|.{4}ftypavif",
)
FILM = Format("a video", "use read_video", rb"\0.{3}ftyp(?!M4A|hei)|\x1a\x45\xdf\xa3|RIFF.{4}AVI ")
SOUND = Format(
    "a sound file", "use read_audio", rb"RIFF.{4}WAVE|fLaC\0|OggS\0|ID3[\2-\4]|.{4}ftypM4A"
)
JSON_LINES = Format(
    "JSON Lines", "use read_json, or read_rows", _FIELD + rb"[^\r\n]*(?:\}[ \t]*[\r\n]|\Z)"
)
JSON = Format(
    "JSON", "use read_json", rb'[\s\[]*\{\s*"[^"\n]*"\s*:|\[\s*\[\s*(?:"[^"\n]*"|[-+.\w]+),'
)
ARFF = Format("an ARFF file", "use read_arff", rb"(?:%[^\r\n]*+|\s)*+(?i:@relation)\s")

_BINARY = [
    PARQUET,
    NPY,
    NPZ,
    MAT,
    WORKBOOK,
    ZIP,
    PICTURE,
    FILM,
    SOUND,
    Format("a model or weights file", "use load_model", rb'.{4}\0{4}\{"'),
    Format("an HDF5 file", "export its table as CSV or Parquet", rb"\x89HDF"),
    Format("an Arrow or Feather file", "save it as Parquet", rb"ARROW1\0"),
    Format("an SQLite database", "export its table as CSV", rb"SQLite format 3\0"),
    Format("a Python pickle", "save its data as Parquet or .npz", rb"\x80[\2-\5]"),
    Format("a PDF document", "export its table as CSV", rb"%PDF-\d"),
    Format(
        "compressed, but not with gzip",
        "unpack it first",
        rb"BZh\d1AY&SY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a",
    ),
]
_TEXT = [JSON_LINES, JSON, ARFF]


def format_of(head: bytes) -> Format | None:
    """The format that starts with these bytes, or None for CSV, plain text and the unknown."""
    text = head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff \t\r\n")  # UTF-16 too
    return _first(_BINARY, head) or _first(_TEXT, text)


def _first(formats: list[Format], head: bytes) -> Format | None:
    return next((known for known in formats if re.match(known.start, head, re.DOTALL)), None)


def is_json_lines(head: bytes) -> bool:
    return format_of(head) is JSON_LINES


def refuse_other_format(head: bytes, name: str, *own: Format) -> None:
    """Raise if these first bytes show a known format, other than the reader's `own`."""
    if (found := format_of(head)) and found not in own:
        raise DalangError(f"{name} is {found.noun}", found.hint)


def refuse_binary(head: bytes, name: str) -> None:
    """As `refuse_other_format`, for a reader of any text, JSON and ARFF included."""
    if found := _first(_BINARY, head):
        raise DalangError(f"{name} is {found.noun}, not text", found.hint)
