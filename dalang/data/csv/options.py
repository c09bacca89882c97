"""What the user has said of a file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from dalang.data.table.missing import NOTHING_DECLARED, Missing

Kind = Literal["number", "text", "bool"]


@dataclass(frozen=True)
class CsvOptions:
    """Whatever is None, or not declared, is worked out from the file."""

    separator: str | None = None
    decimal: str | None = None
    header: bool | int | None = None
    skip: int | None = None
    encoding: str | None = None
    types: Mapping[str, Kind] = field(default_factory=dict)
    missing: Missing = NOTHING_DECLARED
    expected: Mapping[str, Kind] = field(default_factory=dict)
    """For `read_rows`: which columns, if the file has them, hold text or else numbers or Bools,
    whatever their first cells look like."""
