"""What the user declares that a Learner's samples cannot hold: `missing` and `valid`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.wording import counted, did_you_mean, listing
from dalang.data.table.missing import ColumnMarks, Marks
from dalang.interp.binding.parameters import Check, Floats
from dalang.interp.values.arrays import Array
from dalang.interp.values.types import Record, Value
from dalang.nn.model.labels import show_label
from dalang.nn.model.model import Model
from dalang.nn.online.background.health import Fault
from dalang.tasks.tables import columns_of, target_of

Ranges: TypeAlias = Annotated[
    Floats,
    Check(
        "[low, high], or a Matrix with such a row for each feature",
        lambda x: x.ndim in (1, 2) and x.shape[-1] == 2 and bool((x[..., 0] <= x[..., 1]).all()),
    ),
]
Valid: TypeAlias = Ranges | Annotated[dict[str, Ranges], Check("a Record of such", bool)]


class Declared:
    """By name: a table model's columns, a graph's inputs and outputs, or else `x` and `y`."""

    def __init__(self, model: Model, missing: ColumnMarks | None, valid: Valid | None) -> None:
        self._is_table = model.encoding is not None
        if self._is_table:
            self._inputs, self._targets = columns_of(model), [str(target_of(model))]
        else:
            self._inputs = [name or "x" for name in model.network.input_names]
            self._targets = [name or "y" for name in model.network.output_names]
        if valid is not None and not isinstance(valid, Mapping) and len(self._inputs) > 1:
            raise DalangError(
                "this model has several inputs, so `valid` must name them",
                f"write valid = {{{self._inputs[0]} = [low, high]}}",
            )
        codes = self._by_name("missing", missing, self._inputs + self._targets)
        self._marks = {name: Marks(values) for name, values in codes.items()}
        self._ranges = self._by_name("valid", valid, self._inputs)

    def screened(self, x: Value, y: Value) -> tuple[Value, Fault | None]:
        """`x` as `usable` gives it, and why the sample cannot be learned, if it cannot."""
        x = self._with_gaps(x)
        targets = _named(self._targets, x if y is None and self._is_table else y)
        return x, self._fault([*_named(self._inputs, x), *targets])

    def usable(self, x: Value) -> Value:
        """`x` for a prediction. What stands for missing in a table model's row becomes a gap."""
        if fault := self._fault(_named(self._inputs, x := self._with_gaps(x))):
            raise DalangError(f"cannot predict, since {fault[1]}", "test the reading first")
        return x

    def _with_gaps(self, x: Value) -> Value:
        if not (self._is_table and isinstance(x, Record)):
            return x
        cells = ((name, x.get(name)) for name in self._inputs if name in self._marks)
        marked = (
            name
            for name, cell in cells
            if self._marks[name].places(_narrowed(np.array(cell))).any()
        )
        return Record({**x, **dict.fromkeys(marked)})

    def _fault(self, parts: Iterable[tuple[str, Value]]) -> Fault | None:
        for name, value in parts:
            values = np.asarray(value.data if type(value) is Array else value)
            if name in self._marks and values.dtype.kind in "fU":
                for code in values[self._marks[name].places(_narrowed(values))].tolist():
                    return "missing", f"`{name}` has {show_label(code)}, which stands for missing"
            if name in self._ranges and values.dtype.kind == "f":
                for value in _outside(name, values, self._ranges[name]):
                    return "invalid", f"`{name}` has {value:g}, which is outside its valid range"
        return None

    def _by_name(self, argument: str, given: Any, unnamed: Sequence[str]) -> dict[str, Any]:
        if not isinstance(given, Mapping):
            return {} if given is None else dict.fromkeys(unnamed, given)
        for name in set(given).difference(names := self._inputs + self._targets):
            raise DalangError(
                f"`{argument}` names `{name}`, but this model has {listing(names)}",
                did_you_mean(name, names),
            )
        return dict(given)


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
