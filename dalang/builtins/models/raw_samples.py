"""A script's values as the raw rows that a stream model takes."""

from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError, refuse_given
from dalang.builtins.tables.table_type import column_of
from dalang.data.table.table import Column, Table
from dalang.interp.binding.context import context
from dalang.interp.binding.parameters import Check, Floats
from dalang.interp.values.arrays import Array
from dalang.interp.values.printing import describe
from dalang.interp.values.types import List, Record, Value
from dalang.nn.model.model import Model
from dalang.tasks.streams.forms import Sample, Samples

_HEAVIEST = 1e30
Weight: TypeAlias = Annotated[
    float, Check("a Number from 0 to 1e30", lambda x: 0 <= x <= _HEAVIEST)
]
Weights: TypeAlias = Annotated[
    Floats,
    Check(
        "a Vector of Numbers from 0 to 1e30",
        lambda x: x.ndim == 1 and bool(((x >= 0) & (x <= _HEAVIEST)).all()),
    ),
]


def sample(x: Value) -> Sample:
    if type(x) is Record:
        return x
    if isinstance(x, Table):
        if x.height == 1:
            return x.row(0)
    elif (numbers := numbers_of(x)).ndim < 2 or numbers.shape[:-1] == (1,):
        return numbers.reshape(-1)
    raise DalangError(
        f"x must be one sample, but it is {describe(x)}",
        "give one row, as in X[i]; `prequential`, `fit` and `predict` take many",
    )


def reading(model: Model, x: Value, y: Value) -> dict[str, Any]:
    """For a model from `fit_series`: a row, or the target alone."""
    name = (model.encoding or {})["target"]
    if y is None and (x is None or isinstance(x, float | bool)):
        return {name: x}
    if not (isinstance(x, Record) or (isinstance(x, Table) and x.height == 1)):
        raise DalangError(
            f"a model from fit_series learns one reading at a time, but x is {describe(x)}",
            "give a Record, such as a row table[i]",
        )
    row = dict(x) if isinstance(x, Record) else x.row(0)
    return row if y is None else row | {name: target(y)}


def samples(model: Model, X: Value, *, has_many_targets: bool = False) -> Samples:
    """A Vector is one sample, unless the model or the targets show that each number is one."""
    if isinstance(rows := _rows(X), Table) or rows.ndim == 2:
        return rows
    size = (model.encoding or {})["size"]
    return rows.reshape((-1, 1) if size == 1 or (size is None and has_many_targets) else (1, -1))


def _rows(X: Value) -> Samples:
    if isinstance(X, Table):
        return X
    if isinstance(X, Record):
        raise DalangError(
            "X must be a Table or a Matrix, but it is a Record", "table(record) makes a Table"
        )
    if (numbers := numbers_of(X)).ndim > 2:
        raise DalangError(f"a stream model takes a Vector for each sample, but X is {describe(X)}")
    return numbers


def series(X: Value) -> Samples:
    """Rows in order of time, where a Vector is one channel's readings."""
    rows = _rows(X)
    return rows.reshape(-1, 1) if isinstance(rows, np.ndarray) and rows.ndim < 2 else rows


def lessons(model: Model, X: Value, Y: Value) -> tuple[Samples, Column | None]:
    y = None if Y is None else column_of("Y", Y, 1)
    return samples(model, X, has_many_targets=y is not None and len(y) > 1), y


def target(y: Value) -> Any:
    return y.data.item() if isinstance(y, Array) and y.data.size == 1 else y


def refuse_labels(y: Value) -> None:
    if y is not None:
        raise DalangError("a detector learns from the rows alone, and takes no labels")


def refuse_for_others(model: Model, **settings: object) -> None:
    refuse_given(settings, f"is only for stream_classifier and stream_regressor, not {model.kind}")


def numbers_of(x: Value) -> NDArray[np.float64]:
    if context().tracing:
        raise DalangError("a stream model cannot be used inside a traced function")
    if isinstance(x, Array):
        return np.asarray(x.data, float)
    if isinstance(x, float | bool) or (
        isinstance(x, List) and set(map(type, x)) <= {float, bool, type(None)}
    ):
        return np.array(x, float)
    raise DalangError(
        f"a stream model takes Records, Tables or arrays of numbers, but this is {describe(x)}",
        "put text in a Record, as in {text = message}",
    )
