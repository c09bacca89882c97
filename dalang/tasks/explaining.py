"""What a model's predictions depend on, found by changing one column of its inputs at a time."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.random import Generator
from dalang.base.splits import Rows
from dalang.base.wording import counted, suggest
from dalang.data.table.table import Column, Table, check_names, is_text, missing
from dalang.nn.inputs.samples import Data, read, read_inputs
from dalang.nn.model.labels import show_label
from dalang.nn.model.model import Model
from dalang.nn.predict import prediction
from dalang.nn.predict.evaluation import Positive, positive_classes
from dalang.tasks import tables
from dalang.tasks.scoring import Examples, Objective, Tested, arrays, encoded, take

_MOST_VALUES = 20
_TAIL = 0.05  # beyond which a few rows would stretch the grid


def importance(
    model: Model,
    data: Examples,
    objective: Objective,
    repeats: int,
    generator: Generator,
    positive: Positive,
    progress: Callable[[float], None],
) -> Table:
    """How much worse the score gets when a column's cells are shuffled. The largest is first."""
    knowing, samples = read(model, *arrays(model, data), scoring=True)
    if samples.size < 2:
        raise DalangError("a column cannot be shuffled in a single row", "give more rows")
    positives = positive_classes(knowing, samples, positive)
    X = data if isinstance(data, Table) else data[0]
    if not (columns := _columns(model, X)):
        raise DalangError("this model reads no column yet", "train it first")

    def cost(X: Any) -> float:
        examples = X if isinstance(data, Table) else (X, data[1])
        return objective.sign * objective.of(Tested(model, examples, positives))

    usual, losses = cost(X), np.empty((len(columns), repeats))
    for repeat in range(repeats):
        order = generator.permutation(samples.size)  # one for all, so that they compare fairly
        for index, shuffled in enumerate(_each_shuffled(X, columns, order)):
            losses[index, repeat] = cost(shuffled) - usual
            progress((repeat + (index + 1) / len(columns)) / repeats)
    names = np.array(columns, object if isinstance(columns[0], str) else float)
    found = Table({"column": names, "importance": losses.mean(axis=1), "std": losses.std(axis=1)})
    return found.take(np.argsort(-losses.mean(axis=1), kind="stable")).in_full()


def _columns(model: Model, X: Any) -> list[Any]:
    """A Table's columns that the model reads, a graph's inputs, or places along the last axis."""
    if isinstance(X, Table):
        return [name for name in tables.columns_of(model) if name in X.columns]
    if isinstance(X, Mapping):
        return list(X)
    return list(range(X.shape[-1] if X.ndim > 1 else 1))


def _each_shuffled(X: Any, columns: list[Any], order: Rows) -> Iterator[Any]:
    for column in columns:
        if isinstance(X, Table):
            yield X.with_column(column, X.columns[column][order])
        elif isinstance(X, Mapping):
            yield {**X, column: take(X[column], order)}
        else:
            yield _with_cells(X, column, _cells(X, column)[order])


def _cells(X: NDArray[Any], column: int) -> NDArray[Any]:
    return X[..., column] if X.ndim > 1 else X


def _with_cells(X: NDArray[Any], column: int, cells: Any) -> NDArray[Any]:
    changed = X.astype(float)
    _cells(changed, column)[...] = cells
    return changed


def partial_dependence(
    model: Model, X: Table | Data, column: str | int, values: Column | None
) -> Table:
    """The mean prediction when every row has each of some values in a column."""
    if isinstance(X, Mapping):
        raise DalangError("partial dependence needs a Table or an array, not a Record")
    if any(output.unlabelled for output in model.outputs):
        raise DalangError("this model has not seen any label yet", "train it first")
    if model.encoding is None:
        (X,) = read_inputs(model, encoded(model, X))
    else:
        encoded(model, X)  # raises unless it has the model's columns
    _check_column(column, _columns(model, X))
    cells = X.column(str(column)) if isinstance(X, Table) else _cells(X, int(column)).ravel()
    if not len(cells):
        raise DalangError("there are no rows to average over")
    values = _grid(cells, column) if values is None else values
    if not len(values):
        raise DalangError("`values` is empty")
    if is_text(values) and not isinstance(X, Table):
        raise DalangError("`values` holds text, but this model takes numbers")

    def rows_with(value: Column) -> Table | Data:
        if isinstance(X, Table):
            return X.with_column(str(column), value.repeat(X.height))
        return _with_cells(X, int(column), value)

    means = [_mean_predictions(model, encoded(model, rows_with(x))) for x in values[:, None]]
    title = column if isinstance(column, str) else f"c{column}"
    check_names([title, *means[0]], "give the column another name")
    curves = {name: np.array([mean[name] for mean in means]) for name in means[0]}
    return Table({title: values, **curves}).in_full()


def _check_column(column: str | int, columns: list[Any]) -> None:
    if column in columns:
        return
    if not columns or isinstance(columns[0], str):
        hint = suggest(str(column), columns, "columns that it reads")
        raise DalangError(f"this model reads no column `{column}`", hint)
    raise DalangError(
        f"X has {counted(len(columns), 'column')}, numbered from 0, so `{column}` is none of them"
    )


def _grid(cells: Column, name: str | int) -> Column:
    """Values that rows really have: all, or else the commonest texts or evenly spaced quantiles."""
    if not len(cells := cells[~missing(cells)]):
        raise DalangError(f"the column `{name}` is empty", "give `values`")
    distinct, counts = np.unique(cells, return_counts=True)
    if is_text(cells) or len(distinct) <= _MOST_VALUES:
        return distinct[np.sort(np.argsort(-counts, kind="stable")[:_MOST_VALUES])]
    # Quantiles of all the cells would be one value, in a column that is nearly always 0.
    levels = np.linspace(_TAIL, 1 - _TAIL, _MOST_VALUES - 1)
    spread = np.quantile(distinct, levels, method="inverted_cdf")
    return np.unique([*spread, np.quantile(cells, 0.5, method="inverted_cdf")])


def _mean_predictions(model: Model, X: Data) -> dict[str, float]:
    """A mean for each class's probability, and for each quantity."""
    means: dict[str, float] = {}
    reals = model.network.real_outputs(read_inputs(model, X))
    for name, output, real in zip(model.network.output_names, model.outputs, reals, strict=True):
        found = (prediction.predict_proba if output.classes else prediction.predict)(model, X)
        found = np.atleast_2d((found[name] if name else found).T).T
        mean = (found if real is None else found[real]).reshape(-1, found.shape[-1]).mean(axis=0)
        if output.classes and not output.independent:
            labels = zip(output.classes[-len(mean) :], mean, strict=True)
            own = {
                f"p_{x if isinstance(x, str) else show_label(x)}": chance
                for x, chance in labels
                if x is not None
            }
        else:
            own = {"prediction" + f"_{at}" * (len(mean) > 1): x for at, x in enumerate(mean)}
        means |= {f"{name}_{title}" if name else title: x for title, x in own.items()}
    return means
