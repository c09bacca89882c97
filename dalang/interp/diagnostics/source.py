"""A script's text, and places in it."""

import bisect
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from dalang.base.errors import DalangError
from dalang.base.files import decode


class Source:
    """Code, with the name that errors give it and the file that its imports start from."""

    def __init__(self, text: str, name: str, path: Path | None = None) -> None:
        self.text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
        self.name = name
        self.path = path

    @classmethod
    def read(cls, path: Path) -> "Source":
        return cls(decode(path.read_bytes(), str(path)), str(path), path)

    @classmethod
    def imported(cls, path: Path) -> "Source":
        """Checking a script reads its imports, and must not wait on a pipe or drain a device."""
        if path.exists() and not (path.is_file() or path.is_dir()):
            raise DalangError(f"{path} is not an ordinary file")
        return cls.read(path)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def position(self, offset: int) -> tuple[int, int]:
        """The line (from 1) and column (from 0) of a character."""
        line = bisect.bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1]

    def offset(self, line: int, column: int) -> int:
        return self._line_starts[line - 1] + column

    def line_text(self, line: int) -> str:
        start, *following = self._line_starts[line - 1 : line + 1]
        return self.text[start : following[0] - 1 if following else None]


@dataclass(frozen=True)
class Place:
    """The characters from `start` up to `end`."""

    source: Source
    start: int
    end: int

    @property
    def line(self) -> int:
        return self.source.position(self.start)[0]

    @property
    def column(self) -> int:
        """Counted from 1."""
        return self.source.position(self.start)[1] + 1

    def __str__(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}"
