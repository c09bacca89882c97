"""Models that take a Table: their columns and their target. `fitting.py` trains one."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.splits import RowKeys, Splitter
from dalang.base.wording import counted, listing
from dalang.data.table.table import Cell, Column, Table, is_text, missing
from dalang.nn.functions.losses import CLASSIFYING, Loss, quantile_level
from dalang.nn.inputs.checks import LARGEST
from dalang.nn.inputs.samples import Note
from dalang.nn.model.labels import Label, show_label
from dalang.nn.model.model import Model
from dalang.nn.online.background.rejections import Fault
from dalang.tasks import encoding
from dalang.tasks.series import forecasting
from dalang.tasks.tables.features import FEW_VALUES, check_cells

KIND = "fit_table"

Task: TypeAlias = Literal["classify", "regress"]


def target_of(model: Model) -> str | None:
    """The column that a model predicts, if it takes a Table."""
    return model.encoding["target"] if model.encoding else None


def features_of(model: Model) -> list[encoding.Feature]:
    forecasting.refuse(model)
    return model.encoding["features"] if model.encoding else []


def columns_of(model: Model) -> list[str]:
    """The names of the columns that a model reads."""
    return list(dict.fromkeys(feature["name"] for feature in features_of(model)))


def without_recipe(model: Model) -> Model:
    """For a model whose layers have changed: it keeps only the columns, and its target's name."""
    if "features" not in (model.encoding or {}):
        return model
    return replace(model, encoding={"target": target_of(model), "features": features_of(model)})


def encoded(
    model: Model, rows: Table | Mapping[str, Cell], note: Note = lambda text: None
) -> NDArray[np.float64]:
    """A Table's rows, or one row, as the model's inputs."""
    return encoding.encode(features_of(model), rows, note)


def row_fault(model: Model, row: Mapping[str, Any], y: object) -> Fault | None:
    """Why a model cannot learn from a row of a stream: it has no target, or an infinite cell."""
    name = str(target_of(model))
    if y is None and name not in row:
        return None
    target = row[name] if y is None else y
    if target is None or (isinstance(target, float) and math.isnan(target)):
        return "missing", f"it has no `{name}`"
    for name in columns_of(model):
        if isinstance(cell := row.get(name), float) and abs(cell) > LARGEST:
            return "not_finite", f"its `{name}` is infinite, or too large"
    return None


def pair(
    model: Model, table: Table, note: Note = lambda text: None, *, scoring: bool = False
) -> tuple[NDArray[np.float64], NDArray[Any]]:
    """The inputs and targets of the rows that have one. Only `scoring` can take a new label."""
    x, name = encoded(model, table, note), str(target_of(model))
    known = _rows_with_target(table, name, note)
    column = table.columns[name][known]
    if is_text(column):
        column = _respelt(column, {x: own_label(model, x) for x in set(column.tolist())})
    if not scoring:
        check_labels(model, name, column.tolist())
    y = column.astype(str) if is_text(column) else column
    return x if known.all() else x[known], y


def own_label(model: Model, label: Any) -> Any:
    """The model's class that a label spells, in whatever case and spaces; else the label."""
    classes = model.outputs[0].classes or ()
    if not isinstance(label, str) or label in classes:
        return label
    alike = (x for x in classes if isinstance(x, str) and _plain(x) == _plain(label))
    return next(alike, label)


def _plain(label: str) -> str:
    return " ".join(label.casefold().split())


def _respelt(column: Column, spellings: Mapping[str, str]) -> Column:
    if all(old == new for old, new in spellings.items()):
        return column
    return np.array([spellings[label] for label in column.tolist()], object)


def check_labels(model: Model, name: str, labels: Iterable[Any]) -> None:
    classes = model.outputs[0].classes
    if classes and None not in classes and (new := set(labels).difference(classes)):
        raise DalangError(
            f"the target `{name}` has {listing(sorted(map(show_label, new)))}, "
            "which the model was not trained on",
            "give fit_table rows of every class; train_test_split does with stratify = true",
        )


def _rows_with_target(table: Table, name: str, note: Note) -> NDArray[np.bool_]:
    """Which rows can be learned from or scored. The others are counted in a note."""
    gaps = missing(table.column(name))
    if gaps.all():
        raise DalangError(f"no row of this Table has a value for the target `{name}`")
    if gaps.any():
        note(f"left out {counted(int(gaps.sum()), 'row')} with no `{name}`")
    return ~gaps


def usable_rows(table: Table, target: str, note: Note, categorical: Collection[str] = ()) -> Table:
    """The rows that have a target, once every cell has been checked."""
    table.column(target)
    check_cells(table, categorical)
    known = _rows_with_target(table, target, note)
    return table if known.all() else table.take(known)


def with_merged_labels(rows: Table, target: str, note: Note) -> Table:
    """Labels that differ only in case or spaces all get their commonest spelling."""
    if not is_text(column := rows.columns[target]):
        return rows
    usual: dict[str, str] = {}
    labels = Counter(column.tolist()).most_common()
    spellings = {label: usual.setdefault(_plain(label), label) for label, _ in labels}
    if changes := [(old, new) for old, new in spellings.items() if old != new]:
        taken = listing(f"{show_label(old)} as {show_label(new)}" for old, new in changes)
        note(f"in the target `{target}`, took {taken}")
    return rows.with_column(target, _respelt(column, spellings))


def task_of(loss: Loss | None) -> Task | None:
    """Counts and quantiles are of quantities, however few values these take."""
    return "regress" if loss == "poisson" or quantile_level(loss) else None


def classes_of(name: str, column: Column, task: Task | None) -> list[Label] | None:
    """The target's sorted labels, or None if it is a quantity."""
    values = sorted(set(column.tolist()))
    if len(values) < 2:
        raise DalangError(f"the target `{name}` is always {show_label(values[0])}")
    if task == "regress" and is_text(column):
        raise DalangError(f"the target `{name}` holds text, so it can only be classified")
    if task is None and not is_text(column) and len(values) > 2:
        if len(values) > FEW_VALUES or not all(map(float.is_integer, values)):
            return None
        raise DalangError(
            f"the target `{name}` has {len(values)} different whole numbers, "
            "which may be classes or quantities",
            'add task = "classify" or task = "regress"',
        )
    if task == "regress":
        return None
    if len(values) > max(len(column) / 2, FEW_VALUES):
        raise DalangError(
            f"the target `{name}` has {len(values)} different values in "
            f"{counted(len(column), 'row')}, too many to learn as classes"
        )
    return values


def output_count(name: str, classes: Sequence[Label] | None, loss: Loss | None) -> int:
    """Raises if the loss is one for another kind of target."""
    if isinstance(loss, str) and (loss in CLASSIFYING) != (classes is not None):
        kind, task = ("classes", "regress") if classes else ("quantities", "classify")
        raise DalangError(
            f'the target `{name}` is taken for {kind}, which the loss "{loss}" cannot learn',
            f'leave out `loss`, or add task = "{task}"',
        )
    if classes is None or loss != "binary_cross_entropy":
        return len(classes) if classes else 1
    if len(classes) > 2:
        raise DalangError(
            f'"{loss}" separates two classes, but the target `{name}` has {len(classes)}',
            "leave out `loss`",
        )
    return 1


def own_rows(model: Model, table: Table, note: Note) -> Table:
    """The usable rows, with just the model's columns and its target."""
    target = str(target_of(model))
    encoded(model, table)  # raises unless it has the model's columns
    categorical = (model.encoding or {}).get("recipe", {}).get("categorical", ())
    own = table.select([*columns_of(model), target])
    return usable_rows(own, target, note, [name for name in categorical if name in own.columns])


def splitter(table: Table, target: str, keys: RowKeys, by_class: bool) -> Splitter:
    columns = [x for name, x in table.columns.items() if name != target and not is_text(x)]
    numbers = np.column_stack([np.empty((table.height, 0)), *columns])  # where lags would show
    labels = table.columns[target] if by_class else None
    return Splitter(table.height, [numbers], (), labels, keys)
