"""The one rule for what a cell means, given the other cells of its column and of its file.

Each cell has traits. A column's type follows from those that all of its cells have, and those
that some have, so it does not depend on how many are seen at a time, or in what order.
"""

import math
import re
from collections.abc import Callable, Iterable

from dalang.base.errors import DalangError
from dalang.base.exact import LARGEST_EXACT
from dalang.base.wording import suggest
from dalang.data.csv.layout import Layout
from dalang.data.csv.options import CsvOptions, Kind
from dalang.data.table.cells import CURRENCY, GAPS, TRUTHS, to_number, to_text
from dalang.data.table.table import Cell

# An IP address such as 192.168.100.200 also reads as a number with points between its thousands.
_ADDRESS = re.compile(r"((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)(\.|$)){4}")
_CODE = re.compile(r"0\d\d+|\d+[kKMB]")  # numbers only beside fractions: 00501, and the seat 12B
_FLAGGED = re.compile(r"(.*\d|:) [bcdefnprsuz]{1,3}")  # b for a break, p for provisional, and so on
_SCALED = re.compile(r"(.*\d)([kKMB])")
_POWERS = {"k": 3, "K": 3, "M": 6, "B": 9}
_CAPITALS = re.compile(r"[A-Z]{2,5}")
_PLACE = re.compile(r"(?!NO|OK)[A-Z]{2}|EMEA|APAC|APJ|LATAM")
_WHOLE = r"-?[1-9][0-9]{0,14}|0[0-9]?"


def _number(cell: str, mark: str) -> float | None:
    """As `to_number`, also for `1.5K` and `104 p`, which only a column shows to be numbers."""
    number = to_number(cell, mark)
    if number is None and (found := _FLAGGED.fullmatch(cell)):
        return to_number(found[1], mark)
    if number is None and (found := _SCALED.fullmatch(cell)):
        number = to_number(found[1], mark)
        return number and float(f"{number * 10 ** _POWERS[found[2]]:.15g}")
    return number


def is_stray(cell: str) -> bool:
    """Whether a cell could stand neither among numbers nor among Bools."""
    return not _traits(cell) & {".", ",", "bool"}


def _traits(cell: str) -> set[str]:
    """Among them are the decimal marks with which the cell is a number, or a gap among numbers."""
    point, comma = _number(cell, "."), _number(cell, ",")
    number = comma if point is None else point
    if number is None:
        found = {"bool": cell.lower() in TRUTHS, "capitals": _CAPITALS.fullmatch(cell)}
        return {trait for trait, has in {**found, "place": _PLACE.fullmatch(cell)}.items() if has}
    if math.isnan(number):
        return {".", ",", "gap"}
    flagged, digits = _FLAGGED.fullmatch(cell), cell.lstrip("+-")
    found = {
        ".": point is not None,
        ",": comma is not None,
        "either": point != comma and None not in (point, comma),
        "amount": not flagged and not _ADDRESS.fullmatch(cell),
        "flagged": flagged,
        "marked": "." in cell or "," in cell,
        "code": _CODE.fullmatch(cell),
        "long": abs(number) >= LARGEST_EXACT and digits.isdecimal(),
    }
    found["long"] = found["long"] and f"{abs(number):.0f}" != digits.lstrip("0")
    return {trait for trait, has in found.items() if has} | {*CURRENCY}.intersection(cell)


class ColumnType:
    """What the cells that it has seen say of one column."""

    def __init__(self, name: str, options: CsvOptions) -> None:
        self.name, self.declared = name, options.types.get(name)
        self.missing, self.expected = options.missing.of(name), options.expected.get(name)
        self.every = frozenset({*(options.decimal or ".,"), "bool", "capitals"})
        self.some: dict[str, str] = {}
        """The first cell that had each trait."""
        self.gaps = frozenset[str]()
        self.mark, self.keeps_na = ".", False

    def see(self, cells: Iterable[str]) -> None:
        """Take in cells that have no spaces around them."""
        is_plain = self._plain_test()
        for cell in cells:
            if is_plain(cell) or self.declared == "text" or self.missing.match(cell):
                continue
            if cell in GAPS:
                self.gaps |= {cell}
                continue
            traits = _traits(cell)
            if not self.every <= traits or not self.some.keys() >= {"any", *traits}:
                self.every &= traits
                self.some = dict.fromkeys(["any", *traits], cell) | self.some
                is_plain = self._plain_test()

    def _plain_test(self) -> Callable[[str], object]:
        if not self.every:
            return lambda cell: cell not in GAPS
        return re.compile(self.plain or "(?!)").fullmatch

    @property
    def marks(self) -> list[str]:
        return [mark for mark in ".," if mark in self.every]

    @property
    def plain(self) -> str | None:
        """A pattern for numbers that any parser reads rightly, and that would tell nothing new."""
        if "amount" not in self.some or not self.marks:
            return None
        if self.is_settled:
            return rf"-?[0-9]{{1,15}}(?:[{self.marks[0]}][0-9]*)?(?:[eE][-+]?[0-9]{{1,3}})?"
        if example := self.some.get("either"):
            return rf"{_WHOLE}|-?[1-9][0-9]{{0,2}}[{',' if ',' in example else '.'}][0-9]{{3}}"
        return _WHOLE

    @property
    def is_settled(self) -> bool:
        """Whether it has shown its decimal mark."""
        return len(self.marks) == 1 and "marked" in self.some

    @property
    def kind(self) -> Kind | None:
        """None while it has only gaps."""
        some = self.some
        if self.expected == "text":
            return "text"
        if self.declared or not some:
            return self.declared
        if "bool" in self.every:
            return "bool"
        is_code = "long" in some or ("code" in some and "marked" not in some)
        is_amount = self.marks and "amount" in some and len(some.keys() & CURRENCY) < 2
        return "number" if is_amount and (self.expected or not is_code) else "text"

    def converter(self) -> Callable[[str], Cell]:
        """From a cell to its value. It raises ValueError if the cell does not fit the type."""
        kind, mark, missing = self.kind, self.mark, self.missing
        has_marks = bool(missing)

        def text(cell: str) -> Cell:
            if has_marks and missing.match(cell):
                return None
            is_kept = self.declared or (cell == "NA" and self.keeps_na)
            return cell or None if is_kept else to_text(cell)

        def other(cell: str) -> Cell:
            if cell in GAPS or missing.match(cell):
                return math.nan
            value = TRUTHS.get(cell.lower()) if kind == "bool" else _number(cell, mark)
            if value is None:
                raise ValueError(cell)
            if kind == "bool":
                return bool(value)
            return math.nan if value in missing.among_numbers else value

        return text if kind == "text" else other

    def misfit(self, cell: str, place: str) -> DalangError:
        held = "true and false" if self.kind == "bool" else "numbers"
        return DalangError(
            f'{place} has "{cell[:40]}" in the column `{self.name}`, which holds {held}',
            f'to read the column as text, write types = {{{_field(self.name)} = "text"}}',
        )


def column_types(layout: Layout) -> list[ColumnType]:
    for name in layout.options.types:
        if name not in layout.names:
            hint = suggest(name, layout.names, "columns")
            raise DalangError(f"{layout.source} has no column `{name}`", hint)
    layout.options.missing.check_names(layout.names, layout.source)
    return [ColumnType(name, layout.options) for name in layout.names]


def settle(columns: list[ColumnType], layout: Layout) -> None:
    """Decide from all the columns what one cannot tell alone, or raise if the user must."""
    numbers = [column for column in columns if column.kind == "number"]
    if flagged := [c for c in numbers if "flagged" in c.some and not c.declared]:
        number, text = (
            ", ".join(f'{_field(c.name)} = "{kind}"' for c in flagged)
            for kind in ("number", "text")
        )
        raise DalangError(
            f"{flagged[0].some['flagged']} in the column `{flagged[0].name}` of {layout.source} "
            "may be a number with a flag, or text",
            f"write types = {{{number}}} or types = {{{text}}}",
        )
    shown = {column.marks[0] for column in numbers if len(column.marks) == 1}
    for column in numbers:
        example = column.some.get("either")
        if len(column.marks) < 2 or example is None:
            column.mark = (column.marks or ["."])[0]
        elif len(shown) == 1:
            [column.mark] = shown
        # Files with semicolons come from places where 1.234 is often a thousand and more.
        elif shown or "," in example or layout.dialect.separator == ";":
            raise ambiguous(column, layout)
    # Among codes for places, NA is North America or Namibia, unless the file uses it for gaps.
    places = [c for c in columns if "capitals" in c.every and "place" in c.some]
    marks_gaps = any("NA" in c.gaps for c in columns if c not in places)
    for column in columns:
        column.keeps_na = not marks_gaps and column in places


def ambiguous(column: ColumnType, layout: Layout) -> DalangError:
    example = column.some["either"]
    point, comma = (f"{_number(example, mark):.15g}" for mark in ".,")
    return DalangError(
        f"{example} in the column `{column.name}` of {layout.source} may be {point} or {comma}",
        f'write decimal = "." for {point}, or decimal = "," for {comma}',
    )


def _field(name: str) -> str:
    """A name as a script writes it in a Record."""
    return '"' + re.sub(r"[{}]", r"\g<0>\g<0>", re.sub(r'["\\]', r"\\\g<0>", name)) + '"'
