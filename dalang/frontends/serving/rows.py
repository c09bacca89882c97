"""Which fields of a row are a model's inputs, its targets and the row's id."""

import json
import math
import sys
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.wording import listing
from dalang.data.csv.options import Kind
from dalang.data.formats.json_values import as_text, json_number, value_of
from dalang.data.table.cells import is_word
from dalang.interp.values.arrays import Array
from dalang.interp.values.types import PLAIN, Record, Value, to_value
from dalang.nn.model.model import Model
from dalang.nn.model.stepwise import Stepwise, state_of
from dalang.nn.online.background.pending import Id
from dalang.nn.online.background.rehearsal import blank_example
from dalang.nn.online.stream.building import mixture_of
from dalang.nn.online.stream.detecting import is_detector
from dalang.tasks import encoding, images, tables
from dalang.tasks.series import forecasting
from dalang.tasks.streams.forms import Form

_FIELD_BYTES = 150  # a name's object and its place in a dict


class Row(NamedTuple):
    x: Value
    """None for a late label, which has only an id and a target."""
    y: Value
    key: Id | None


class Layout:
    """For a model that takes arrays: `x` and `y`, or the names of its inputs and outputs."""

    takes_arrays = True

    def __init__(self, model: Model, learns: bool) -> None:
        self._model, self._learns = model, learns
        self.inputs, self.targets = self._names()
        self.id = _unused("id", self.inputs + self.targets)
        self.kinds = self._input_kinds()
        """What the model takes in a field, where that is known."""
        for name, output in zip(self.targets, model.outputs, strict=False):
            if not output.unlabelled:
                is_text = any(isinstance(label, str) for label in output.classes or ())
                self.kinds[name] = "text" if is_text else "number"

    def _input_kinds(self) -> dict[str, Kind]:
        return dict.fromkeys(self.inputs, "number")

    @property
    def has_one_shape(self) -> bool:
        """Whether all rows take one program, which is compiled before the first."""
        if state_of(self._model):
            return True
        ports = zip(self._model.inputs, self._model.network.index_counts, strict=True)
        are_vectors = all(len(port.shape) == 1 and not tokens for port, tokens in ports)
        return are_vectors and self.example() is not None

    def _names(self) -> tuple[list[str], list[str]]:
        network = self._model.network
        inputs = [name or "x" for name in network.input_names]
        outputs = () if network.rebuilds else network.output_names
        return inputs, [_unused(name or "y", inputs) for name in outputs]

    def row(self, document: Any) -> Row:
        """Of a JSON value."""
        if type(document) is not dict:
            raise DalangError(f"a row must be a JSON object, with {self.wanted}")
        fields = {
            name: x if type(x) in PLAIN else self._value(name, x) for name, x in document.items()
        }
        fields.pop(self.id, None)
        key, y = _key(self.id, document.get(self.id)), self._y(fields)
        if key is not None and y is not None and all(map(_is_gap, fields.values())):
            return Row(None, y, key)
        return Row(self._x(fields), y, key)

    def _value(self, name: str, given: Any) -> Value:
        value = value_of(given, 1)
        if type(value) in (str, list) and self.kinds.get(name) == "number":
            # A long whole number has been kept as text, but JavaScript and Go write 1e17 so.
            value = value_of(json.loads(as_text(given), parse_int=float), 1)
        return to_value(value)

    def document(self, cells: dict[str, Any]) -> dict[str, Any]:
        """Of a CSV row. A lone array is made of the columns that are nothing else, in order."""
        if not self.takes_arrays or len(self.inputs) > 1:
            return cells
        own = {name: cells.pop(name) for name in (self.id, *self.targets) if name in cells}
        return own | (
            {} if all(map(_is_gap, cells.values())) else {self.inputs[0]: [*cells.values()]}
        )

    @property
    def wanted(self) -> str:
        return (
            listing(f"`{name}`" for name in self.inputs)
            if self.inputs
            else "a field for each column"
        )

    def example(self) -> dict[str, Any] | None:
        """A row that has nothing of the model's data, if its sizes are known."""
        if state_of(self._model):
            return {self.inputs[0]: np.zeros(Stepwise.of(self._model, logits=True).step).tolist()}
        if (pair := blank_example(self._model)) is None:
            return None
        parts = pair[0].values() if isinstance(pair[0], dict) else [pair[0]]
        return {name: part.tolist() for name, part in zip(self.inputs, parts, strict=True)}

    def _y(self, fields: dict[str, Value]) -> Value:
        """It takes the targets out of the fields."""
        absent = [name for name in self.targets if name not in fields]
        parts = [fields.pop(name, None) for name in self.targets]
        if all(map(_is_gap, parts)):
            return None
        if len(parts) == 1:
            return parts[0]
        for name in absent:
            raise DalangError(f"this row has some of the targets, but no `{name}`, not even null")
        return Record(zip(self._model.network.output_names, parts, strict=True))

    def _x(self, fields: dict[str, Value]) -> Value:
        for name in (name for name in self.inputs if name not in fields):
            raise DalangError(f"this row has no `{name}`; the model takes {self.wanted}")
        if images.picture_layer_of(self._model) and type(fields[self.inputs[0]]) is not Array:
            # The model would take text for a path, and read this machine's files.
            raise DalangError(f"{self.wanted} must be a picture's pixels, as arrays of numbers")
        if self.takes_arrays and not self._model.network.input_names[0]:
            return fields["x"]
        return Record({name: fields[name] for name in self.inputs})


class _OfTable(Layout):
    takes_arrays, has_one_shape = False, True

    def _input_kinds(self) -> dict[str, Kind]:
        kinds: dict[str, Kind] = {}
        for each in tables.features_of(self._model):
            if encoding.kind_of(each) == "number":
                kinds[each["name"]] = "number"
            elif any(is_word(x) for x in each.get("categories") or each.get("codes", ()) if x):
                kinds[each["name"]] = "text"
        return kinds

    def _names(self) -> tuple[list[str], list[str]]:
        return tables.columns_of(self._model), [str(tables.target_of(self._model))]

    def example(self) -> dict[str, Any] | None:
        return dict.fromkeys(self.inputs)


class _OfSeries(_OfTable):
    """A row is a reading, or else names the series to forecast."""

    has_one_shape = False

    def _input_kinds(self) -> dict[str, Kind]:
        held, columns, *_ = forecasting.parts_of(self._model)
        keys = (zip(columns.group, each["key"], strict=True) for each in held["series"])
        return {name: "text" for key in keys for name, x in key if type(x) is str}

    def _names(self) -> tuple[list[str], list[str]]:
        columns = forecasting.parts_of(self._model)[1]
        return [*columns.group, *filter(None, [columns.time]), *columns.known], [columns.target]

    def _y(self, fields: dict[str, Value]) -> Value:
        return None  # the reading stays whole, since one with no value is a step too

    def _x(self, fields: dict[str, Value]) -> Value:
        return Record(fields)


class _OfStream(Layout):
    """Any field is a column, unless the model takes vectors. An empty model takes either."""

    has_one_shape = True  # the Learner's thread compiles for a model that grows

    def _input_kinds(self) -> dict[str, Kind]:
        if self.takes_arrays:
            return super()._input_kinds()
        places = Form.of(self._model).columns.places
        kinds: dict[str, Kind] = {name: "number" for name, kind in places if kind == "number"}
        return kinds | {name: "text" for name, kind in places if kind == "words"}

    def _names(self) -> tuple[list[str], list[str]]:
        columns = Form.of(self._model).columns
        self._size = columns["size"]
        self.takes_arrays = self._size is not None
        inputs = ["x"] if self.takes_arrays else [*columns.names]
        return inputs, [] if is_detector(self._model) else [columns.target or _unused("y", inputs)]

    def example(self) -> dict[str, Any] | None:
        return {"x": [0.0] * self._size} if self._size else dict.fromkeys(self.inputs, 0.0) or None

    def _x(self, fields: dict[str, Value]) -> Value:
        if self.takes_arrays:
            return super()._x(fields)
        if not self.inputs and type(fields.get("x")) is Array:
            return fields["x"]
        if not fields or (not self._learns and fields.keys().isdisjoint(self.inputs)):
            raise DalangError(f"this row has none of the model's columns; it takes {self.wanted}")
        return Record(fields)


def layout_of(model: Model, learns: bool) -> Layout:
    if model.encoding is None:
        return Layout(model, learns)
    if mixture_of(model) or is_detector(model):
        return _OfStream(model, learns)
    return (_OfSeries if forecasting.is_series_model(model) else _OfTable)(model, learns)


def footprint(value: Any) -> int:
    """About the bytes that a value holds."""
    if type(value) is Array:
        return _FIELD_BYTES + int(value.data.nbytes)
    if isinstance(value, dict):
        names = sum(map(len, value)) + _FIELD_BYTES * len(value)
        return names + sum(footprint(x) for x in value.values() if type(x) is not float)
    if isinstance(value, list | tuple):
        return sys.getsizeof(value) + sum(map(footprint, value))
    return sys.getsizeof(value)


def _unused(name: str, taken: Collection[str]) -> str:
    return _unused(f"_{name}", taken) if name in taken else name


def _key(name: str, given: Any) -> Id | None:
    if given is None or type(given) in (str, int):
        return given  # type: ignore[no-any-return]
    if type(given) is not float or math.isinf(given):
        raise DalangError(f"`{name}` must be a number or a string")
    return json_number(given)


def _is_gap(value: Value) -> bool:
    return value is None or (type(value) is float and value != value)
