"""The one way from a script's X and Y to the arrays that a model takes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.interp.arrays import Array, is_traced
from dalang.interp.printing import describe
from dalang.interp.values import List, Record, Value, type_name
from dalang.nn.model import Model
from dalang.nn.samples import Data


def inputs(model: Model, X: Value) -> Data:
    return _data(X, "X")


def targets(model: Model, Y: Value) -> Data:
    return _data(Y, "Y")


def _data(value: Value, title: str) -> Data:
    if isinstance(value, Record):
        return {name: _array(part, f"{title}.{name}") for name, part in value.items()}
    return _array(value, title)


def _array(value: Value, title: str) -> NDArray[Any]:
    if isinstance(value, Array):
        if is_traced(value.data):
            raise DalangError("a model cannot be used inside a traced function")
        return np.asarray(value.data)
    if isinstance(value, float | bool | str):
        return np.array(value)
    if not isinstance(value, List):
        table = type_name(value) == "Table"
        raise DalangError(
            f"{title} must be an array, but it is {describe(value)}",
            "to_matrix(table) gives a Table's numbers, and table.name one column"
            if table
            else None,
        )
    kinds = set(map(type, value))
    if kinds <= {float, bool} or kinds == {str}:
        return np.array(value)
    if type(None) in kinds:
        row = next(index for index, item in enumerate(value) if item is None)
        raise DalangError(f"{title} has none at row {row}", "drop_missing(table) drops such rows")
    raise DalangError(
        f"{title} is a List, so it must hold only Numbers or only Strings",
        "stack(list) joins a List of arrays" if isinstance(value[0], Array) else None,
    )
