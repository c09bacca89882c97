"""Starting a model for a Table. All that it learns of the columns comes from its training rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal, TypeAlias

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.random import Generator
from dalang.base.splits import RowKeys, Split, Splitter
from dalang.base.wording import counted
from dalang.builtins.models import samples
from dalang.data.table.table import Column, Table, is_text
from dalang.interp.values.types import Value
from dalang.nn.functions.losses import CLASSIFYING, Loss
from dalang.nn.layers import Dense, Layer
from dalang.nn.model.labels import Label, show_label
from dalang.nn.model.model import Model
from dalang.nn.predict import prediction
from dalang.nn.presets import architectures
from dalang.nn.train import learning, training
from dalang.tasks import encoding

KIND = "fit_table"
EPOCHS = 500
VALIDATION = 0.15
PATIENCE = 20

Task: TypeAlias = Literal["classify", "regress"]


def usable_rows(table: Table, target: str) -> Table:
    """The rows that have a target, once every cell has been checked."""
    table.column(target)
    encoding.check_cells(table)
    known = samples.rows_with_target(table, target)
    return table if known.all() else table.take(known)


def classes_of(name: str, column: Column, task: Task | None) -> list[Label] | None:
    """The target's sorted labels, or None if it is a quantity."""
    values = sorted(set(column.tolist()))
    if len(values) < 2:
        raise DalangError(f"the target `{name}` is always {show_label(values[0])}")
    if task == "regress" and is_text(column):
        raise DalangError(f"the target `{name}` holds text, so it can only be classified")
    if task is None and not is_text(column) and len(values) > 2:
        if len(values) > encoding.FEW_VALUES or not all(map(float.is_integer, values)):
            return None
        raise DalangError(
            f"the target `{name}` has {len(values)} different whole numbers, "
            "which may be classes or quantities",
            'add task = "classify" or task = "regress"',
        )
    if task == "regress":
        return None
    if len(values) > max(len(column) / 2, encoding.FEW_VALUES):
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


def hold_out(
    table: Table, target: str, share: float, keys: RowKeys, *, shuffle: bool, by_class: bool
) -> tuple[Table, Table]:
    """The training and the validation rows: the same ones for the same data."""
    train, held_out = splitter(table, target, keys, by_class).for_validation(share, shuffle=shuffle)
    return table.take(train), table.take(held_out)


def untrained(
    rows: Table,
    target: str,
    classes: Sequence[Any] | None,
    layers: Callable[[int], Sequence[Layer]],
    generator: Generator,
    note: Callable[[str], None],
) -> Model:
    """A model for these training rows. `layers` gives its layers for a number of inputs."""
    features = encoding.learn(rows.drop([target]), note)
    if not features:
        raise DalangError(f"this Table has no column to predict `{target}` from")
    chain = layers(encoding.width(features))
    if classes is None:
        model = architectures.regressor(KIND, chain, generator, scale=True)
    else:
        binary = isinstance(last := chain[-1], Dense) and last.out_dim == 1
        loss = "binary_cross_entropy" if binary else "cross_entropy"
        model = architectures.classifier(KIND, chain, classes, generator, scale=True, loss=loss)
    return replace(model, encoding={"target": target, "features": features})


def own_rows(model: Model, X: Value, Y: Value) -> Table:
    """The usable rows of X, with just the model's columns and its target."""
    assert model.encoding is not None
    target = model.encoding["target"]
    table = samples.with_target(X, target, Y)
    samples.inputs(model, table)  # raises unless it has the model's columns
    names = [feature["name"] for feature in model.encoding["features"]]
    return usable_rows(table.select([*names, target]), target)


def cross_validate(
    model: Model,
    table: Table,
    folds: list[Split],
    plan: training.Plan,
    generator: Generator,
    positives: Sequence[Label | None],
) -> list[dict[str, Any]]:
    """Each fold's scores, for a new model of the same design that knows nothing of that fold."""
    assert model.encoding is not None
    target, (output,) = model.encoding["target"], model.outputs
    by_class = output.classes is not None
    first, *rest = model.layers
    assert isinstance(first, Dense)
    share = VALIDATION if plan.validation is None else plan.validation
    scores = []
    for train, test in folds:
        rows, held_out, keys = table.take(train), None, plan.keys.take(train)
        if share:
            assert isinstance(share, float), "a fold holds out its own rows"
            rows, held_out = hold_out(
                rows, target, share, keys, shuffle=plan.shuffle, by_class=by_class
            )
        fresh = untrained(
            rows,
            target,
            output.classes,
            lambda width: [replace(first, in_dim=width), *rest],
            generator,
            note=lambda text: None,
        )
        fresh = learning.configure(
            fresh,
            optimizer=model.optimizer,
            loss=output.loss,
            l1=model.l1,
            l2=model.l2,
            clip_norm=model.clip_norm,
        )
        own = replace(plan, keys=keys)
        if held_out is not None:
            pair = samples.pair(fresh, held_out, None)
            own = replace(plan, validation=pair, patience=plan.patience or PATIENCE)
        trained = training.fit(fresh, *samples.pair(fresh, rows, None), own)
        tested = samples.pair(trained, table.take(test), None)
        scores.append(prediction.evaluate(trained, *tested, positives=positives))
    return scores


def splitter(table: Table, target: str, keys: RowKeys, by_class: bool) -> Splitter:
    columns = [x for name, x in table.columns.items() if name != target and not is_text(x)]
    numbers = np.column_stack([np.empty((table.height, 0)), *columns])  # where lags would show
    labels = table.columns[target] if by_class else None
    return Splitter(table.height, [numbers], (), labels, keys)
