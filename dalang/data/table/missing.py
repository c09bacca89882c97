"""The values that a user has declared to mean a missing one, such as -9999."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.wording import suggest
from dalang.data.table.cells import any_number, to_number, to_text

Values = float | str | Sequence[float | str]
ColumnMarks = Values | Mapping[str, Values]


class Marks:
    """What stands for a missing value in one column or array."""

    def __init__(self, values: Values | None = None) -> None:
        listed = [values] if isinstance(values, float | str) else values or ()
        self._words = {to_text(x) or x.strip() for x in listed if isinstance(x, str)}
        self._numbers = {x for x in listed if not isinstance(x, str)}
        self.among_numbers = self._numbers | {*map(any_number, self._words)} - {None}
        """The Numbers, and those that the Strings spell."""

    def __bool__(self) -> bool:
        return bool(self._words or self._numbers)

    def match(self, cell: str) -> bool:
        """Whether text is one of the Strings, or one of the Numbers with either decimal mark."""
        if self._words and (to_text(cell) or cell.strip()) in self._words:
            return True
        if not self._numbers:
            return False
        number = to_number(cell, ".")
        if number is None:
            return to_number(cell, ",") in self._numbers
        return number in self._numbers and to_number(cell, ",") in (None, number)

    def places(self, array: NDArray[Any]) -> NDArray[np.bool_]:
        """Where they are, in numbers or text."""
        if array.dtype.kind in "OU":
            cells = array.ravel().tolist()
            found = {*filter(self.match, set(cells) - {None})}
            return np.array([cell in found for cell in cells], bool).reshape(array.shape)
        numbers = np.array([*self.among_numbers])
        if array.dtype.kind == "f":  # in 32 bits, -999.9 is another number than in 64
            with np.errstate(over="ignore"):
                narrow = numbers.astype(array.dtype)
            overflowed = np.isinf(narrow) & np.isfinite(numbers)
            numbers = narrow[~overflowed & (narrow.astype(bool) == numbers.astype(bool))]
        return np.isin(array, numbers) & (array.dtype.kind != "b")

    def multiples_near(self, excess: float) -> list[float]:
        """What a spreadsheet, which takes each for a number, may have added to a column's total."""
        return [x * max(np.rint(excess / x), 0) for x in self.among_numbers if x]

    def as_nan(self, numbers: NDArray[Any]) -> NDArray[Any]:
        return np.where(self.places(numbers), math.nan, numbers) if self else numbers


class Missing:
    """The marks of a table: the same for every column, or by name."""

    def __init__(self, declared: ColumnMarks | None = None) -> None:
        named = declared if isinstance(declared, Mapping) else {}
        self._by_name = {name: Marks(values) for name, values in named.items()}
        self._others = Marks(None if isinstance(declared, Mapping) else declared)

    def __bool__(self) -> bool:
        return bool(self._others or self._by_name)

    def of(self, name: str) -> Marks:
        return self._by_name.get(name, self._others)

    def match_anywhere(self, cell: str) -> bool:
        return any(marks.match(cell) for marks in (self._others, *self._by_name.values()))

    def check_names(self, names: Sequence[str], source: str) -> None:
        for name in self._by_name:
            if name not in names:
                raise DalangError(
                    f"`missing` names the column `{name}`, which {source} does not have",
                    suggest(name, names, "columns"),
                )


NOTHING_DECLARED = Missing()
