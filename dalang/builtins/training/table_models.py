"""Training on a Table as it comes."""

from dataclasses import replace
from pathlib import Path

from dalang.base.wording import note
from dalang.builtins.arguments import Widths, listed
from dalang.builtins.specs import LossSpec, OptimizerSpec, Rate
from dalang.builtins.tables.row_keys import RowKey, row_keys
from dalang.builtins.training.fitting import ClassWeights, fit
from dalang.data.table.table import Table, missing
from dalang.interp.binding.context import context
from dalang.interp.binding.parameters import Count, NonNegative, Share
from dalang.interp.binding.registry import builtin
from dalang.nn.model.model import Model
from dalang.nn.presets.architectures import mlp_layers
from dalang.nn.train.training import Plan
from dalang.tasks import tables
from dalang.tasks.settings import settings_of
from dalang.tasks.tables import EPOCHS, PATIENCE, VALIDATION, Task

CHAPTER = "Training"


@builtin(must_use=True)
def fit_table(
    table: Table,
    target: str,
    hidden: Widths = 64,
    task: Task | None = None,
    dropout: Share = 0,
    epochs: Count = EPOCHS,
    batch_size: Count = 32,
    optimizer: OptimizerSpec | None = None,
    lr: Rate | None = None,
    loss: LossSpec | None = None,
    shuffle: bool = True,
    validation: Share | Table = VALIDATION,
    patience: Count | None = PATIENCE,
    l1: NonNegative | None = None,
    l2: NonNegative | None = None,
    clip_norm: NonNegative | None = None,
    class_weight: ClassWeights | None = None,
    checkpoint: Path | None = None,
    seed: int | None = None,
    time: RowKey = None,
    group: RowKey = None,
) -> Model:
    """Train a model to predict one column of a Table from the others, text and gaps included.

    Args:
        table: The rows to learn from.
        target: The name of the column to predict. Rows that lack it are left out, and counted.
        hidden: The width of the hidden layer, or a Vector of several. `[]` gives a linear model.
        task: "classify" or "regress". Text, or two values, is classified. From 3 to 20 different
            whole numbers could be either, so they need this. Other numbers are regressed.
        dropout: The rate of a dropout layer after each hidden layer.
        epochs: The most times to go through the rows.
        batch_size: How many rows make one update.
        optimizer: Such as `adamw()`. Left out, it is `adam()`.
        lr: A learning rate, or schedule, for the optimizer.
        loss: As in `fit`. Left out, it is "cross_entropy" or "mse".
        shuffle: Whether each epoch takes the rows in a new order. If not, the last rows are the
            ones held out.
        validation: The share of the rows that is held out to decide when to stop, or a Table of
            other rows. With 0, all rows are trained on, for all the epochs.
        patience: Stop after this many epochs without a new lowest validation loss, and return
            the best epoch's model. `none` runs all the epochs.
        l1: Adds `l1 * sum(abs(w))` over the weights to what is minimised.
        l2: Adds `l2 * sum(w .^ 2)` likewise.
        clip_norm: Shrinks any gradient that is longer than this.
        class_weight: "balanced" makes every class count alike; or weights, as in `fit`.
        checkpoint: A model file that is written as training goes on, as in `fit`.
        seed: Reseeds the random generator before the weights are drawn.
        time: The name of a column of times, or each row's. The latest rows are then held out.
        group: The name of a column of groups, such as patients, or each row's. Whole groups are
            then held out; or with `time`, the latest rows of each.

    Returns:
        A trained Model that takes a Table, or a Record as one sample, and finds its columns by
        name. `fit`, `learn_one`, `evaluate` and `cross_validate` also find the target there.

    Examples:
        penguins = read_csv("penguins.csv")
        net = fit_table(penguins, "species", seed = 1)
        print(net.predict_class(penguins[[0, 200, 300], :]))

        # A quantity, scored on rows that were set aside.
        parts = train_test_split(penguins, penguins.body_mass_g, seed = 1)
        net = fit_table(parts.X_train, "body_mass_g")
        print("R² {net.evaluate(parts.X_test).r2:.1f}")

        # One sample, with a gap and a category that training never saw.
        shirts = table({colour = ["red", "blue", "red", "blue"], size = [1, 2, 8, 9]})
        shirts.fits = shirts.size < 5
        net = fit_table(shirts, "fits", validation = 0, seed = 1)
        print(net.predict_one({size = 1.5, colour = "green"}))
        print(net.predict_one({size = 8.5, colour = none}))

    How it works:
        A text column becomes one input for each of its values; a value that is new later sets
        none of them. A gap among numbers becomes the column's median, and a further input marks
        it. A column of identifiers is left out, with a note. A word in a column of numbers is an
        error that shows the cell. The categories, medians and scaling come from the training rows
        alone. The network is that of `mlp_classifier` or `mlp_regressor`.

    See also:
        fit, evaluate, predict_class, cross_validate, read_csv
    """
    rows = tables.usable_rows(table, target, note)
    classes = tables.classes_of(target, rows.columns[target], task)
    outputs = tables.output_count(target, classes, loss)
    held_out = validation if isinstance(validation, Table) else None
    keys = row_keys(table, time, group, ~missing(table.column(target)))
    if isinstance(validation, float) and validation:
        rows, held_out = tables.hold_out(
            rows, target, validation, keys, shuffle=shuffle, by_class=classes is not None
        )
    else:
        keys.refuse()
    model = tables.untrained(
        rows,
        target,
        classes,
        lambda width: mlp_layers(width, listed(hidden), outputs, dropout),
        context().generator(seed),
        note,
    )
    trained = fit(
        model,
        rows,
        epochs=epochs,
        batch_size=batch_size,
        optimizer=optimizer,
        lr=lr,
        loss=loss,
        shuffle=shuffle,
        validation=held_out,
        patience=None if held_out is None else patience,
        l1=l1,
        l2=l2,
        clip_norm=clip_norm,
        class_weight=class_weight,
        checkpoint=checkpoint,
    )
    share = validation if isinstance(validation, float) else None
    plan = Plan(epochs, batch_size, shuffle, share, patience, class_weight)
    return replace(trained, fitted_with=settings_of(plan, time=time, group=group))
