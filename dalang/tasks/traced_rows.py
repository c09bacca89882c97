"""Raw rows whose numbers JAX is tracing, as the inputs of a table model or a stream model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.nn.backend.arrays import Tensor
from dalang.nn.layers import Mixture
from dalang.nn.model.model import Model
from dalang.nn.online.stream.building import mixture_of
from dalang.nn.online.stream.detecting import is_detector
from dalang.nn.predict.pure import with_inputs
from dalang.tasks import encoding, tables
from dalang.tasks.streams.columns import Columns, vector_names
from dalang.tasks.streams.forms import Form


@dataclass(frozen=True)
class Reader:
    """It is equal for all the snapshots of a model that have the same columns."""

    columns: dict[str, Any] = field(hash=False)
    mixture: Mixture | None

    @staticmethod
    def of(model: Model) -> "Reader | None":
        """None for a model that takes arrays as they are."""
        if model.encoding is None:
            return None
        if is_detector(model):
            raise DalangError("a detector cannot be traced: its scores depend on the rows before")
        if not tables.features_of(model):  # which refuses a model from `fit_series`
            raise DalangError("this model has not seen any column yet", "train it first")
        return Reader(model.encoding, mixture_of(model))

    def __call__(self, X: Any) -> Tensor:
        """From cells by name. An array holds a number, or one for each row; others are shared."""
        if not isinstance(X, Mapping):
            X = self._named(X)
        elif self.columns.get("size"):
            raise DalangError("this model takes arrays of numbers, which have no names")
        arrays = {name: x for name, x in X.items() if hasattr(x, "shape")}
        cells = {**X, **dict.fromkeys(arrays, 0.0)}
        if self.mixture:
            form = Form(Columns(self.columns | {"size": None}), None, self.mixture)
            row, places = form.row(cells), form.columns.places
        else:
            features = self.columns["features"]
            row, places = encoding.encode(features, cells), _places(features)
        read = {name: x for name, x in arrays.items() if any(name == own for own, _ in places)}
        for name, x in read.items():
            if (name, "number") not in places:
                raise DalangError(f"`{name}` cannot be traced: the model reads no number there")
            if x.ndim > 1:
                raise DalangError(f"`{name}` must be a Number, or a Vector with one for each row")
        return with_inputs(row, {places[name, "number"]: x for name, x in read.items()})

    def _named(self, X: Tensor) -> dict[str, Tensor]:
        if not (size := self.columns.get("size")):
            raise DalangError("this model finds its columns by name, so X must be a Record")
        if X.shape[-1:] != (size,) and (size > 1 or X.ndim > 1):
            raise DalangError(f"this model takes {size} numbers a sample, but X has {np.shape(X)}")
        rows = X.reshape(-1, size)
        return {name: rows[:, place] for place, name in enumerate(vector_names(size))}


def _places(features: list[encoding.Feature]) -> dict[tuple[str, str], int]:
    """Where each column's inputs of each kind start."""
    starts = np.cumsum([0, *map(encoding.width_of, features)]).tolist()
    return {(x["name"], encoding.kind_of(x)): at for x, at in zip(features, starts, strict=False)}
