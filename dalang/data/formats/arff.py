"""Reading ARFF, the format of Weka and OpenML.

SciPy's reader refuses strings, sparse rows, letters outside ASCII and most files that quote only
some of their values, and it drops a row's extra cells in silence.
"""

import re
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.exact import first_rounded
from dalang.base.memory import check_fits
from dalang.base.wording import counted
from dalang.data.formats import sources
from dalang.data.formats.recognising import ARFF, refuse_other_format
from dalang.data.table.missing import Marks, Missing
from dalang.data.table.table import Column, Table

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_BEFORE_COMMENT = re.compile(rf"(?:(?<![^\s,{{])(?:{_QUOTED})|[^%])*+")  # quotes start a cell
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
_CELL = re.compile(rf"((?:\d+ +)?(?:{_QUOTED})|[^,\t]*+) *+(?:(?:\t\s*+,?|,)\s*+|$)")
_NOT_PLAIN = re.compile("""['"\t ]""")
_ESCAPE = re.compile(r"\\(.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}

Lines = Iterator[tuple[int, str]]


class _Attribute(NamedTuple):
    is_number: bool
    zero: str
    """What a sparse row means by leaving it out."""
    labels: frozenset[str] | None = None

    def read(self, cells: Column, marks: Marks) -> Column:
        if self.is_number and "_" not in "".join(cells):
            return _numbers(cells, marks)
        if not all(map(self.allows, set(texts := _texts(cells, marks)))):
            raise ValueError
        return _numbers(cells, marks) if self.is_number else texts

    def allows(self, text: str | None) -> bool:
        if text is None or not self.is_number:
            return text is None or self.labels is None or text in self.labels
        try:
            float(text)
        except ValueError:
            return False
        return "_" not in text  # Python's own numbers may have them


def read_arff(path: Path, encoding: str | None, missing: Missing) -> Table:
    name, text = sources.source_name(path), sources.read_text(path, encoding)
    refuse_other_format(text[: 1 << 16].encode(), name, ARFF)
    lines = _lines(text)
    attributes = _header(lines, name)
    missing.check_names([*attributes], name)
    body, zeros = dict(lines), [attribute.zero for attribute in attributes.values()]
    check_fits([len(body), len(zeros)], f"the table in {name}", item_bytes=16)
    grid = np.empty((len(body), len(zeros)), object)
    for row, (number, line) in enumerate(body.items()):
        try:
            grid[row] = _row(line, zeros)
        except ValueError as error:
            raise DalangError(f"line {number} of {name} {error}") from None
    columns = {}
    for (column, attribute), cells in zip(attributes.items(), grid.T, strict=True):
        marks = missing.of(column)
        try:
            columns[column] = attribute.read(cells, marks)
        except ValueError:
            texts = zip(body, _texts(cells, marks), strict=True)
            number, cell = next((n, text) for n, text in texts if not attribute.allows(text))
            kind = "a number, as it must be in" if attribute.is_number else "a label of"
            raise DalangError(
                f'line {number} of {name} has "{cell[:40]}", which is not {kind} `{column}`',
                f'if that marks a missing value, write missing = "{cell[:40]}"',
            ) from None
    return Table(columns)


def _lines(text: str) -> Lines:
    for number, line in enumerate(text.split("\n"), 1):
        if "%" in line:
            line = _BEFORE_COMMENT.match(line)[0]  # type: ignore[index]
        if line := line.strip():
            yield number, line


def _header(lines: Lines, source: str) -> dict[str, _Attribute]:
    attributes: dict[str, _Attribute] = {}
    for number, line in lines:
        place = f"line {number} of {source}"
        if line.lower() == "@data" and attributes:
            return attributes
        if line.lower().startswith("@relation"):
            continue
        if not (found := _ATTRIBUTE.fullmatch(line)):
            hint = None if attributes else "read_csv reads a table of text"
            raise DalangError(f"{place} is not an ARFF @attribute: {line[:40]!r}", hint)
        name, kind = _unquoted(found[1]), found[2]
        if name in attributes:
            raise DalangError(f"{place} declares `{name}` a second time")
        if kind.startswith("{"):
            labels = _cells(kind[1:].removesuffix("}").strip())
            attributes[name] = _Attribute(False, labels[0], frozenset(map(_unquoted, labels)))
        elif re.match("numeric|real|integer", kind, re.IGNORECASE):
            attributes[name] = _Attribute(True, "0")
        elif re.match("string|date", kind, re.IGNORECASE):
            attributes[name] = _Attribute(False, "?")
        else:
            raise DalangError(f"{place} makes `{name}` {kind[:40]!r}, which a Table cannot hold")
    raise DalangError(f"{source} has no @data line, so it is not a whole ARFF file")


def _cells(line: str) -> list[str]:
    if not _NOT_PLAIN.search(line):
        return line.split(",")
    cells = [cell.strip() for cell in _CELL.findall(line)]
    return cells if line.endswith(",") else cells[:-1]


def _row(line: str, zeros: list[str]) -> list[str]:
    if not line.startswith("{"):
        if len(cells := _closed(_cells(line), line)) != len(zeros):
            raise ValueError(f"has {counted(len(cells), 'value')}, not {len(zeros)}")
        return cells
    if not line.endswith("}"):
        raise ValueError("does not end where its sparse row does")
    cells, given = zeros.copy(), dict[int, str]()
    for pair in filter(None, _cells(line[1:-1].strip())):
        index, _, cell = pair.partition(" ")
        if not index.isdecimal() or float(index) >= len(cells) or not cell:
            raise ValueError(f"has {pair[:40]!r}, which is not an attribute's index and a value")
        if (at := int(index)) in given:
            raise ValueError(f"gives the attribute {at} twice")
        cells[at] = given[at] = cell.strip()
    _closed([*given.values()], line)
    return cells


def _closed(cells: list[str], line: str) -> list[str]:
    if "'" in line or '"' in line:
        for cell in cells:
            if cell.startswith(("'", '"')) and (len(cell) < 2 or cell[-1] != cell[0]):
                raise ValueError("has a quote that never closes")
    return cells


def _unquoted(cell: str) -> str:
    if len(cell) < 2 or cell[0] not in "'\"" or cell[-1] != cell[0]:
        return cell
    return _ESCAPE.sub(lambda found: _ESCAPED.get(found[1], found[1]), cell[1:-1])


def _texts(cells: Column, marks: Marks) -> Column:
    texts = {cell: None if cell in ("?", "") else _unquoted(cell) for cell in set(cells)}
    if marks:
        texts = {cell: text for cell, text in texts.items() if not marks.match(text or "")}
    return np.fromiter(map(texts.get, cells), object, len(cells))


def _numbers(cells: Column, marks: Marks) -> Column:
    try:
        numbers = marks.as_nan(np.where(cells == "?", "nan", cells).astype(float))
    except ValueError:  # some are quoted, empty or marked
        cells = _texts(cells, marks)
        numbers = marks.as_nan(cells.astype(float))
    return _texts(cells, marks) if first_rounded(numbers, lambda i: Decimal(cells[i])) else numbers
