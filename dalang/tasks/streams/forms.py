"""Checking a stream's samples, and finding the room that they need."""

import math
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from types import NoneType
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.wording import counted, did_you_mean, listing
from dalang.data.table.table import Column, Table, is_text, missing
from dalang.nn.backend.trees import leaves
from dalang.nn.files.container import Malformed, interpreting
from dalang.nn.inputs.codec import Flat
from dalang.nn.layers import Mixture
from dalang.nn.layers.stream.mixture import LARGEST, LIMITS
from dalang.nn.model import labels
from dalang.nn.model.labels import Classes, Label, show_label
from dalang.nn.model.model import Model
from dalang.nn.online.stream import building
from dalang.tasks.cell_features import Unusable
from dalang.tasks.streams.columns import Columns, Feature, Row, vector_names

Sample: TypeAlias = Row | NDArray[Any]
Samples: TypeAlias = Table | NDArray[Any]


class BadLabel(DalangError):
    """A label is of the wrong kind, or there is no room for it."""


class Form(NamedTuple):
    """The columns and classes that a stream has shown so far, and a layer with room for them."""

    columns: Columns
    classes: Classes | None
    layer: building.StreamLayer

    @staticmethod
    def of(model: Model) -> "Form":
        columns: Any = model.encoding
        if type(columns) is not Columns:
            columns = Columns(columns)
        return Form(columns, model.outputs[0].classes, building.layer_of(model))

    def given_to(self, model: Model) -> Model:
        """The model, which has an earlier form of the same stream, in this one."""
        if self.columns is model.encoding and self.classes is model.outputs[0].classes:
            return model
        if self.layer != building.layer_of(model) or self.classes != model.outputs[0].classes:
            model = building.grown(model, self.layer, self.classes)
        return replace(model, encoding=self.columns)

    def row(self, x: Sample) -> Flat:
        """For a prediction. What the stream has not shown yet is left out."""
        cells = self._cells(x)
        if not isinstance(self.layer, Mixture):  # a detector would find such a row normal
            self._require_any(cells)
        return self.columns.row(cells, self.layer)[0]

    def table(self, X: Samples) -> Table:
        """For predictions."""
        table = self._table(X)
        self._require_any(table.columns)
        return table

    def _require_any(self, given: Row) -> None:
        if (names := self.columns.names) and names.keys().isdisjoint(given):
            raise DalangError(f"x has none of the model's columns, which are {listing(names)}")

    def lesson(self, x: Sample, y: Any) -> "tuple[Form, Flat, float] | None":
        """The form that can take a sample, and the sample in it; None if its target is missing."""
        cells = self._cells(x)
        row, new = self.columns.row(cells, self.layer)
        if y is None and self.columns.target is not None and self.columns.names:
            y = cells.get(self.columns.target)  # it has been found before, so it is not misspelt
        elif y is None:
            y = self._own_target(cells, "Record")
        if not isinstance(y, (float, str, bool, NoneType)):
            raise BadLabel("a target must be a single Number, Bool or String")
        if y is None or y != y or _is_blank(y):
            return None
        if self.classes is None and (isinstance(y, str) or abs(y) > LARGEST):
            raise self._no_quantity(y, "")
        form = self._sized(x)
        if new or (self.classes is not None and y not in self.classes):
            form = form._taking(new, [y])
            row = form.columns.row(cells, form.layer)[0]
        return form, row, float(y) if form.classes is None else form.classes.index(y)

    def lessons(self, X: Samples, Y: Column | None) -> "tuple[Form, Table, NDArray[np.float64]]":
        """As `lesson`, for many rows. A missing target is NaN."""
        table = self._table(X)
        y = self._own_target(table.columns, "Table") if Y is None else Y
        if len(y) != table.height:
            raise DalangError(f"X has {counted(table.height, 'row')}, but Y has {len(y)}")
        known = ~missing(y)
        if is_text(y):
            known &= ~np.fromiter(map(_is_blank, y), bool)
        if self.classes is None:
            for row in np.flatnonzero(known if is_text(y) else abs(y) > LARGEST)[:1]:
                raise self._no_quantity(y[row], f" at row {row}")
        found = y[known].tolist() if self.classes else []
        form = self._sized(X)._taking(self.columns.lacking(table, known), dict.fromkeys(found))
        targets = np.full(len(y), math.nan)
        places = {label: place for place, label in enumerate(form.classes or ())}
        targets[known] = [places[label] for label in found] if form.classes else y[known]
        return form, table, targets

    def _taking(self, features: list[Feature], found: Iterable[Label]) -> "Form":
        columns = self.columns.with_features(features) if features else self.columns
        if columns.dim > LIMITS["dim"]:
            raise DalangError(
                f"a stream model takes at most {LIMITS['dim']} numbers a row, "
                f"but these {len(columns.names)} columns need {columns.dim}",
                "if the fields stand for words or items, join their names into one text",
            )
        classes = self.classes
        if classes and (new := [label for label in found if label not in classes]):
            classes = _with_labels(classes, new)
        layer = self.layer.with_room(
            columns.dim, columns.reads_text, len(classes) if classes else 1
        )
        return Form(columns, classes, layer)

    def _sized(self, x: Sample | Samples) -> "Form":
        if isinstance(x, np.ndarray) and self.columns["size"] is None:
            return self._replace(columns=Columns(self.columns | {"size": x.shape[-1]}))
        return self

    def _cells(self, x: Sample) -> Row:
        if not isinstance(x, np.ndarray):
            self._require_size(None)
            return x
        self._require_size(len(x))
        return dict(zip(vector_names(len(x)), x.tolist(), strict=True))

    def _table(self, X: Samples) -> Table:
        self._require_size(None if isinstance(X, Table) else X.shape[1])
        table = (
            X
            if isinstance(X, Table)
            else Table(dict(zip(vector_names(X.shape[1]), X.T, strict=True)))
        )
        self.columns.check(table, self.layer)
        return table

    def _require_size(self, size: int | None) -> None:
        own, columns = self.columns["size"], self.columns
        if own == size or not (own or columns.names or columns.target is not None):
            return
        if own is None:
            raise DalangError("this model takes Records and Tables, whose columns have names")
        found = "names for its columns" if size is None else size
        raise DalangError(f"this model takes {counted(own, 'number')} a sample, but x has {found}")

    def _own_target(self, given: Row, what: str) -> Any:
        if (name := self.columns.target) is None:
            raise DalangError(
                "this model needs targets as well as samples",
                'give them after the samples, or name their column: stream_regressor("price")',
            )
        if name not in given:
            raise DalangError(
                f"this {what} has no `{name}`, which is the model's target",
                did_you_mean(name, given) or "give none for a target that is not known",
            )
        return given[name]

    def _no_quantity(self, y: Any, place: str) -> DalangError:
        name = f" `{self.columns.target}`" if self.columns.target else ""
        if isinstance(y, float):
            return Unusable(
                f"the target{name} is {y:g}{place}, which is too large for a stream model",
                "the limit is 1e30",
            )
        return BadLabel(
            f'the target{name} must be a Number, but it is "{y[:40]}"{place}',
            "stream_classifier learns labels",
        )


def loaded(model: Model, path: Path) -> Model:
    """Any model that has been read from a file. A stream model's parts must fit each other."""
    if not (layer := building.mixture_of(model)):
        return model
    with interpreting(path):
        columns, (output,) = Columns(model.encoding or {}), model.outputs
        origin, target_origin = model.origins
        size, classes = columns["size"], output.classes or ()
        in_vectors = {(name, "number") for name in vector_names(min(size or 1, LIMITS["dim"]))}
        fits = [
            len(columns.places) == len(columns["features"]) and columns.target not in columns.names,
            not size or (size == len(in_vectors) and columns.places.keys() <= in_vectors),
            columns.dim <= layer.dim and columns.reads_text == layer.reads_text,
            model.inputs[0].shape == origin.shape == (layer.width,),
            len(classes) == layer.outputs if layer.classes else np.shape(target_origin) == (1,),
            output.loss == ("cross_entropy" if layer.classes else "mae") and not model.replay,
            all(np.isfinite(x).all() for x in leaves((model.state.weights, model.state.stats))),
        ]
        if not all(fits):
            raise Malformed("it is not built as stream models are")
    return replace(model, encoding=columns)


def _is_blank(y: Any) -> bool:
    return isinstance(y, str) and not y.strip()


def _with_labels(classes: Classes, new: list[Label]) -> Classes:
    """Labels take their outputs in the order in which they arrive."""
    known = [label for label in classes if label is not None]
    if len(known) + len(new) > LIMITS["classes"]:
        extra = new[LIMITS["classes"] - len(known)]
        raise BadLabel(
            f"a stream model takes at most {LIMITS['classes']} classes, "
            f"and {show_label(extra)} is one more",
            "to predict a quantity, use stream_regressor",
        )
    try:
        labels.check_kind(classes, new, regressor="stream_regressor")
    except DalangError as error:
        raise BadLabel(error.message, error.hint) from None
    return (*known, *new, *[None] * (2 - len(known) - len(new)))
