"""The one way from a script's X and Y to the arrays that a model takes."""

import math
from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.wording import counted, note
from dalang.builtins.models import picture_samples, raw_samples
from dalang.builtins.tables.table_type import column_of
from dalang.data.table.table import Table
from dalang.interp.binding.context import context
from dalang.interp.binding.parameters import Accepts
from dalang.interp.values.arrays import Array, is_traced
from dalang.interp.values.printing import describe
from dalang.interp.values.types import List, Record, Value
from dalang.nn.inputs.samples import Data, by_name
from dalang.nn.model.components import refuse_targets
from dalang.nn.model.model import Model
from dalang.nn.online.background.learner import Learner
from dalang.nn.online.stream.building import mixture_of
from dalang.nn.online.stream.detecting import is_detector
from dalang.tasks import encoding, images, tables
from dalang.tasks.series import forecasting
from dalang.tasks.streams import learning
from dalang.tasks.streams.forms import Form

# Which of these is right depends on the model, so the functions below do the checking.
Inputs: TypeAlias = Annotated[Value, Accepts("an array, a Record or a Table", lambda X: X)]
Targets: TypeAlias = Annotated[Value, Accepts("an array, a List or a Record", lambda Y: Y)]

_SINGLE = (float, str, bool)


def asked(model: Model | Learner, X: Value) -> tuple[Model, Value]:
    """The model that is to predict, and the samples as its Learner, if any, would hand them on."""
    if not isinstance(model, Learner):
        return model, X
    model.raise_failure()
    newest = model.newest
    return newest.model, X if context().tracing else newest.strategy.usable(X)


def inputs(model: Model, X: Value) -> Data:
    if context().tracing:
        raise DalangError("a model cannot be used inside a traced function")
    if len(model.inputs[0].shape) == 3 and (first := images.picture_layer_of(model)):
        given: tuple[Value, ...] = by_name(model.network.input_names, X, "X")
        return picture_samples.batch(first, given[0])
    if type(X) is Array and model.encoding is None and type(X.data) is np.ndarray:
        return X.data
    if mixture_of(model):
        if isinstance(X, Record):
            return Form.of(model).row(X)
        return learning.encoded(model, raw_samples.samples(model, X))
    if model.encoding is not None:
        refuse_detector(model)
        forecasting.refuse(model)
        rows: Any = X if isinstance(X, Record) else _table(X)  # `encoded` checks a Record's cells
        return tables.encoded(model, rows, note)
    if isinstance(X, Record) and model.network.reads_raw:
        return {name: _samples_or_none(part, f"X.{name}") for name, part in X.items()}
    return data(X, "X")


def refuse_detector(model: Model) -> None:
    if is_detector(model):
        raise DalangError(
            "this cannot be done with a detector, whose scores depend on the rows before",
            "`detect` scores a series, and `score_one` the next row",
        )


def targets(model: Model, Y: Value) -> Any:
    if model.network.rebuilds:  # it spares `learn_one` a call
        refuse_targets(model)
    if model.encoding is not None and mixture_of(model):
        raise _learns_otherwise(model)
    if isinstance(Y, Record) and len(model.outputs) > 1:
        return {name: _target_or_none(part, f"Y.{name}") for name, part in Y.items()}
    return Y if type(Y) in _SINGLE else data(Y, "Y")


def pair(model: Model, X: Value, Y: Value, *, scoring: bool = False) -> tuple[Any, Any]:
    """Inputs and targets. Given no Y, a model from `fit_table` finds its target in X.

    For an encoder, the target is X itself. A model from `fit_table` has no output to spare, so
    only `scoring` can take a new label.
    """
    if model.encoding is not None:
        if mixture_of(model):
            return _stream_pair(model, X, Y, scoring)
        refuse_detector(model)
        return _table_pair(model, str(tables.target_of(model)), X, Y, scoring)
    if Y is None and isinstance(X, str) and (first := images.picture_layer_of(model)):
        return picture_samples.labelled(first, X)
    encoded = inputs(model, X)
    if Y is None and model.network.rebuilds:
        return encoded, encoded
    if Y is None:
        raise DalangError(
            "this model needs targets as well as samples",
            "give them after the samples; only an encoder or a model from fit_table needs none",
        )
    return encoded, targets(model, Y)


def _stream_pair(model: Model, X: Value, Y: Value, scoring: bool) -> tuple[Any, Any]:
    if not scoring:
        raise _learns_otherwise(model)
    return learning.scored(model, *raw_samples.lessons(model, X, Y), note)


def _learns_otherwise(model: Model) -> DalangError:
    return DalangError(
        f"a {model.kind} learns only through learn_one, prequential, fit or a Learner",
        "prequential scores it on rows that it has not learned yet",
    )


def _table_pair(model: Model, name: str, X: Value, Y: Value, scoring: bool) -> tuple[Any, Any]:
    if isinstance(X, Table) and not context().tracing:
        return tables.pair(model, with_target(X, name, Y), note, scoring=scoring)
    encoded = inputs(model, X)
    y = X.get(name) if Y is None and isinstance(X, Record) else Y
    if y is None or (isinstance(y, float) and math.isnan(y)):
        raise DalangError(f"this Record has no value for the target `{name}`")
    if type(y) not in _SINGLE:
        return encoded, data(y, "Y")
    y = tables.own_label(model, y)
    if not scoring:
        tables.check_labels(model, name, [y])
    return encoded, y


def with_target(X: Value, name: str, Y: Value) -> Table:
    """The Table X with a target column: Y, or else its own."""
    table = _table(X)
    if Y is not None:
        return table.with_column(name, column_of(name, Y, 1))
    if name not in table.columns:
        raise DalangError(
            f"this Table has no column `{name}`, which is the model's target",
            "give the targets after the Table",
        )
    return table


def note_code(model: Model, index: int, feature: int, code: float, count: int) -> None:
    """Point out what looks like a mistake or a code for missing, in an input or a target."""
    is_input, names = (
        index < len(model.inputs),
        model.network.input_names + model.network.output_names,
    )
    if columns := encoding.sources(tables.features_of(model)):
        place = f"the column `{columns[feature] if is_input else tables.target_of(model)}`"
    else:
        title = ".".join(filter(None, ["X" if is_input else "Y", names[index]]))
        place = f"column {feature} of {title}" if is_input or feature else title
    note(
        f"{place} has {code:g} in {counted(count, 'place')}, far from its other values. It is "
        f"learned as it is; if it is wrong, correct it or read the data with missing = {code:g}"
    )


def _table(X: Value) -> Table:
    if not isinstance(X, Table):
        raise DalangError(
            f"a model from fit_table takes a Table, but X is {describe(X)}",
            "one sample can be a Record, such as a row table[0]",
        )
    return X


def data(value: Value, title: str) -> Data:
    if isinstance(value, Record):
        return {name: array(part, f"{title}.{name}") for name, part in value.items()}
    return array(value, title)


def _samples_or_none(value: Value, title: str) -> Any:
    """For a model that may hold a gate: an array, `none`, or a List with either for each sample."""
    if value is None:
        return None
    if isinstance(value, List) and any(item is None or type(item) is Array for item in value):
        if any(isinstance(item, str | List) for item in value):
            raise DalangError(f"{title} must hold only arrays of numbers and none")
        return [None if item is None else array(item, title) for item in value]
    return array(value, title)


def _target_or_none(value: Value, title: str) -> Any:
    """For one of several outputs: a sample may have `none`, and so may all."""
    if isinstance(value, List) and any(item is None for item in value):
        known = iter(array(List(item for item in value if item is not None), title))
        return [None if item is None else next(known) for item in value]
    return None if value is None else array(value, title)


def array(value: Value, title: str) -> NDArray[Any]:
    """Numbers, Bools or strings."""
    if isinstance(value, Array):
        if is_traced(value.data):
            raise DalangError(f"{title} cannot be a traced value", "in Python, use model.to_jax()")
        return np.asarray(value.data)
    if isinstance(value, float | bool | str):
        return np.array(value)
    if not isinstance(value, List):
        raise DalangError(
            f"{title} must be an array, but it is {describe(value)}",
            "to_matrix(table) gives a Table's numbers and table.name one column; "
            "fit_table trains on a Table as it is"
            if isinstance(value, Table)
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
