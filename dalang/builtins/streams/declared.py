"""What the user declares that a Learner's samples cannot hold: `missing` and `valid`."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.wording import counted, did_you_mean, listing
from dalang.builtins.models import raw_samples
from dalang.data.table.cells import any_number
from dalang.data.table.missing import ColumnMarks, Marks, Missing
from dalang.data.table.table import Table, is_text
from dalang.interp.binding.parameters import Check, Floats
from dalang.interp.values.arrays import Array
from dalang.interp.values.types import Record, Value
from dalang.nn.model.labels import show_label
from dalang.nn.model.model import Model
from dalang.nn.online.background.rejections import Fault
from dalang.nn.online.stream.building import mixture_of
from dalang.nn.online.stream.detecting import is_detector
from dalang.tasks.tables import columns_of, target_of

Ranges: TypeAlias = Annotated[
    Floats,
    Check(
        "[low, high], or a Matrix with such a row for each feature",
        lambda x: x.ndim in (1, 2) and x.shape[-1] == 2 and bool((x[..., 0] <= x[..., 1]).all()),
    ),
]
Valid: TypeAlias = Ranges | Annotated[dict[str, Ranges], Check("a Record of such", bool)]


def declared_for(
    model: Model, missing: ColumnMarks | None, valid: Valid | None
) -> "_OfArrays | _OfColumns | None":
    if missing is None and valid is None:
        return None
    return (_OfArrays if model.encoding is None else _OfColumns)(model, missing, valid)


class _OfArrays:
    """By name: a graph's inputs and outputs, or else `x` and `y`."""

    def __init__(self, model: Model, missing: ColumnMarks | None, valid: Valid | None) -> None:
        self._inputs = [name or "x" for name in model.network.input_names]
        self._targets = [name or "y" for name in model.network.output_names]
        _check_names(self._inputs, self._targets, missing, valid)
        self._declared = _Declared(missing, valid, self._targets)

    def screened(self, x: Value, y: Value) -> tuple[Value, Fault | None]:
        """`x` as `usable` gives it, and why the sample cannot be learned, if it cannot."""
        return x, self._declared.fault([*_named(self._inputs, x), *_named(self._targets, y)])

    def usable(self, x: Value) -> Value:
        """`x` for a prediction."""
        _refuse(self._declared.fault(_named(self._inputs, x)))
        return x


class _OfColumns:
    """By a column's name, or `x` for a stream model's vectors. A missing feature becomes a gap."""

    def __init__(self, model: Model, missing: ColumnMarks | None, valid: Valid | None) -> None:
        self._target = target_of(model) or "y"
        self._has_target = target_of(model) is not None
        # A stream model may meet any column later.
        self._names = None if mixture_of(model) or is_detector(model) else columns_of(model)
        if self._names is not None:
            _check_names(self._names, [self._target], missing, valid)
        self._declared = _Declared(missing, valid, [self._target])

    def screened(self, x: Value, y: Value) -> tuple[Value, Fault | None]:
        if isinstance(x, Table) and x.height == 1:
            x = Record(x.row(0))
        if y is None and self._has_target and isinstance(x, Record):
            y = x.get(self._target)
        x, fault = self._with_gaps(x)
        return x, fault or self._declared.fault([(self._target, y)])

    def usable(self, x: Value) -> Value:
        x, fault = self._with_gaps(x)
        _refuse(fault)
        return x

    def _with_gaps(self, x: Value) -> tuple[Value, Fault | None]:
        declared = self._declared
        if isinstance(x, Record | Table):
            cells: Mapping[str, Any] = x.columns if isinstance(x, Table) else x
            names = cells.keys() if self._names is None else cells.keys() & self._names
            own = {
                name: declared.blanked(name, cell)
                for name, cell in cells.items()
                if name in names and not (self._has_target and name == self._target)
            }
            made = Table({**cells, **own}) if isinstance(x, Table) else Record({**cells, **own})
            return made, declared.outside(own.items())
        if self._names is not None:
            return x, None  # it will be refused
        numbers = declared.blanked("x", raw_samples.numbers_of(x))
        return Array(numbers) if numbers.ndim else float(numbers), declared.outside(
            [("x", numbers)]
        )


class _Declared:
    """What is not given by name holds for every input, and `missing` for the targets too."""

    def __init__(
        self, missing: ColumnMarks | None, valid: Valid | None, targets: Sequence[str]
    ) -> None:
        self._missing = Missing(missing)
        self._ranges: dict[str, Any] = dict.fromkeys(targets)
        self._ranges |= valid if isinstance(valid, Mapping) else {}
        self._range_of_others = None if isinstance(valid, Mapping) else valid
        self._codes = functools.cache(_codes)

    def fault(self, parts: Sequence[tuple[str, Value]]) -> Fault | None:
        for name, value in parts:
            values = np.asarray(value.data if isinstance(value, Array) else value)
            if (marks := self._missing.of(name)) and values.dtype.kind in "fU":
                for code in values[marks.places(_narrowed(values))].tolist():
                    return "missing", f"`{name}` has {show_label(code)}, which stands for missing"
            if fault := self.outside([(name, values)]):
                return fault
        return None

    def blanked(self, name: str, value: Any) -> Any:
        """A cell or a column, with gaps for what stands for missing."""
        if not (marks := self._missing.of(name)):
            return value
        if type(value) is float:
            return None if value in self._codes(marks) else value
        if type(value) is str:
            return None if marks.match(value) else value
        if not isinstance(value, np.ndarray) or value.dtype == bool:
            return value
        if is_text(value):
            return np.where(marks.places(value), np.array(None), value)
        return np.where(np.isin(value, [*self._codes(marks)]), np.nan, value)

    def outside(self, parts: Iterable[tuple[str, Any]]) -> Fault | None:
        for name, value in parts:
            if (ranges := self._ranges.get(name, self._range_of_others)) is None:
                continue
            if type(value) is float and ranges.ndim == 1 and ranges[0] <= value <= ranges[1]:
                continue  # NumPy would take longer than the prediction
            if (values := np.asarray(value)).dtype.kind in "OU":  # text may spell a number
                texts = (cell for cell in values.ravel().tolist() if isinstance(cell, str))
                values = np.array([any_number(text.strip()) for text in texts], float)
            for found in _outside(name, values, ranges) if values.dtype.kind == "f" else ():
                return "invalid", f"`{name}` has {found:g}, which is outside its valid range"
        return None


def _codes(marks: Marks) -> set[float]:
    """Each as a script has it, and as a 32-bit sensor does."""
    exact = np.array([*marks.among_numbers], float)
    narrow = _narrowed(exact)
    return {*exact.tolist(), *narrow[np.isfinite(narrow) & (narrow != 0)].tolist()}


def _refuse(fault: Fault | None) -> None:
    if fault:
        raise DalangError(f"cannot predict, since {fault[1]}", "test the reading first")


def _check_names(
    inputs: list[str], targets: list[str], missing: ColumnMarks | None, valid: Valid | None
) -> None:
    if valid is not None and not isinstance(valid, Mapping) and len(inputs) > 1:
        raise DalangError(
            "this model has several inputs, so `valid` must name them",
            f"write valid = {{{inputs[0]} = [low, high]}}",
        )
    for argument, given in {"missing": missing, "valid": valid}.items():
        for name in given if isinstance(given, Mapping) else ():
            if name not in (names := inputs + targets):
                raise DalangError(
                    f"`{argument}` names `{name}`, but this model has {listing(names)}",
                    did_you_mean(name, names),
                )


def _named(names: Sequence[str], given: Value) -> list[tuple[str, Value]]:
    if isinstance(given, Record):
        return [(name, given.get(name)) for name in names]
    return [(names[0], given)]


def _outside(name: str, values: NDArray[Any], ranges: NDArray[np.float64]) -> NDArray[Any]:
    values = np.atleast_1d(values)
    if ranges.ndim == 2 and len(ranges) not in (1, values.shape[-1]):
        raise DalangError(
            f"`valid` has {counted(len(ranges), 'range')} for `{name}`, "
            f"which has {counted(values.shape[-1], 'feature')}"
        )
    nearest = values.clip(ranges[..., 0], ranges[..., 1])
    return np.asarray(
        values[(values != nearest) & (values != _narrowed(nearest)) & ~np.isnan(values)]
    )


def _narrowed(values: NDArray[Any]) -> NDArray[Any]:
    """A sensor's 32-bit 0.1 is another number than a script's."""
    with np.errstate(over="ignore"):
        return values.astype(np.float32) if values.dtype.kind == "f" else values
