"""A Python caller's arguments as a builtin takes them."""

import functools
import typing
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.exact import first_inexact
from dalang.data.table.table import Table
from dalang.host import foreign
from dalang.host.border import Border, Handle
from dalang.interp.binding.registry import REGISTRY, Builtin
from dalang.interp.values.arrays import Array
from dalang.interp.values.types import List, Record, Value


def model_in(first: object) -> Any:
    """The core of the Model that a call's first argument is, or has as a Learner. Else None."""
    if not isinstance(first, Handle) or first.type_name == "Table":
        return None
    return first.core.model if first.type_name == "Learner" else first.core


def converted(
    border: Border, builtin: Builtin, given: Sequence[Any], named: Mapping[str, Any]
) -> tuple[Any, list[Value], dict[str, Value]]:
    """The model that a call is about, if any, and its arguments by position and by name."""
    builtin.signature.check_call(len(given), [*named])
    names = builtin.positional_names(len(given))
    model = model_in(given[0] if given else named.get(next(iter(builtin.accepts), "")))
    convert = functools.partial(argument, border, builtin, model)
    return model, [*map(convert, names, given)], {k: convert(k, x) for k, x in named.items()}


def argument(border: Border, builtin: Builtin, model: Any, name: str, plain: Any) -> Value:
    """Only a model that knows its columns takes a frame, its row, or a dict of columns."""
    knows_columns = model is not None and model.encoding is not None
    if model is not None and not knows_columns and foreign.is_frame(plain):
        raise DalangError(
            "this model takes arrays, not frames: it could not tell if their columns moved",
            "give it frame.to_numpy(); or use dalang.fit_table(frame, target) or an estimator of "
            "dalang.sklearn, which know the columns by name",
        )
    is_series = isinstance(plain, foreign.loaded_class("pandas", "Series"))
    if knows_columns and is_series and name in ("x", "X"):
        plain = plain.to_dict()
    is_mapped = type(plain) is np.memmap and plain.ndim > 1 and plain.dtype.kind in "fiu"
    if is_mapped and (builtin.name, name) == ("fit", "X"):  # which reads it a piece at a time
        foreign.refuse_rounding(first_inexact(plain))
        return Array(plain)
    # A model keeps none of the arrays that it is given. Other values, such as a Table, may.
    value = border.to_script(plain, borrow=model is not None)
    if holds_rows(value) and ((knows_columns and name == "X") or _takes_table(builtin, name)):
        return REGISTRY["table"].function(value)
    return value


def holds_rows(value: Value) -> bool:
    """Whether it was a dict of columns, or a list of dicts."""
    if type(value) is Record:
        return any(type(x) is List or (type(x) is Array and x.data.ndim) for x in value.values())
    return type(value) is List and {*map(type, value)} == {Record}


@functools.cache
def _takes_table(builtin: Builtin, name: str) -> bool:
    hint = typing.get_type_hints(builtin.body).get(name)
    return Table in (hint, *typing.get_args(hint))
