"""Training on a Table as it comes."""

import functools
from dataclasses import replace
from pathlib import Path
from typing import Annotated, TypeAlias

from dalang.base.scratch import scratch_space
from dalang.base.wording import note
from dalang.builtins.arguments import Widths, listed
from dalang.builtins.models import samples
from dalang.builtins.models.model_files import checkpointer
from dalang.builtins.specs import LossSpec, OptimizerSpec, Rate
from dalang.builtins.tables.row_keys import RowKey, row_keys, weights_of_rows
from dalang.builtins.training.fitting import ClassWeights
from dalang.builtins.training.prediction import Threshold
from dalang.builtins.training.progress import keeping_unfinished, progress_bar
from dalang.builtins.training.sources import refuse_per_row, tables_of
from dalang.data.table.table import Table, missing
from dalang.interp.binding.context import context
from dalang.interp.binding.parameters import Check, Count, NonNegative, Share
from dalang.interp.binding.registry import builtin
from dalang.interp.values.types import Function, Stream
from dalang.nn.model.model import Model, Restraints
from dalang.nn.optim import optimizers
from dalang.nn.train.training import Plan
from dalang.tasks import tables
from dalang.tasks.settings import settings_of
from dalang.tasks.tables import Task, fitting
from dalang.tasks.tables.fitting import HIDDEN, MEMBERS, PATIENCE, Job, Recipe
from dalang.tasks.tables.survey import SHARE, Survey

CHAPTER = "Training"

Members: TypeAlias = Annotated[int, Check("a whole number from 1 to 100", lambda n: 1 <= n <= 100)]


@builtin(must_use=True)
@scratch_space()
def fit_table(
    table: Table | Path | Function | Stream,
    target: str,
    hidden: Widths | None = None,
    task: Task | None = None,
    dropout: Share = 0,
    epochs: Count | None = None,
    batch_size: Count | None = None,
    optimizer: OptimizerSpec | None = None,
    lr: Rate | None = None,
    loss: LossSpec | None = None,
    shuffle: bool = True,
    validation: Share | Table | None = None,
    patience: Count | None = PATIENCE,
    l1: NonNegative | None = None,
    l2: NonNegative | None = None,
    clip_norm: NonNegative | None = None,
    class_weight: ClassWeights | None = None,
    checkpoint: Path | None = None,
    seed: int | None = None,
    time: RowKey = None,
    group: RowKey = None,
    members: Members = MEMBERS,
    categorical: str | list[str] | None = None,
    sample_weight: RowKey = None,
    threshold: Threshold | None = None,
) -> Model:
    """Train a model to predict a Table's column from the others, with text and missing values.

    Args:
        table: The rows to learn from. For more than fits in memory: the path of a Parquet or CSV
            file, a Stream of Tables, or a Function that gives Table 0, 1, … and then `none`.
        target: The name of the column to predict. Rows that lack it are left out, and counted.
        hidden: The width of each network's one block, or a Vector with a width for each block.
            Left out, it is [48, 48]. `[]` gives a linear model.
        task: "classify" or "regress". Text, or two values, is classified. From 3 to 20 different
            whole numbers could be either, so they need this. Other numbers are regressed.
        dropout: The rate of a dropout layer in each block.
        epochs: The most times to go through the rows. Left out, it is 200 for a small Table, and
            fewer for a large one; five times that for a linear model, an `optimizer` or an `lr`.
        batch_size: How many rows make one update. Left out, it grows with the Table.
        optimizer: Such as `adam()`. Left out, it is `adamw` with a rate that falls on a cosine.
        lr: A learning rate, or schedule, for the optimizer.
        loss: As in `fit`, such as "poisson" for counts or "quantile(0.9)". Left out, it is
            "cross_entropy" or "mse".
        shuffle: Whether each epoch takes the rows in a new order. If not, the last rows are the
            ones held out.
        validation: Left out, each network holds out its own eighth of the rows to decide when to
            stop. Or give one share that all hold out, or a Table of other rows. With 0, all rows
            are trained on, for all the epochs.
        patience: A network stops after this many epochs without a new lowest validation loss,
            and keeps its best epoch. `none` runs all the epochs.
        l1: Adds `l1 * sum(abs(w))` over the weights to what is minimised.
        l2: Adds `l2 * sum(w .^ 2)` likewise.
        clip_norm: Shrinks any gradient that is longer than this.
        class_weight: "balanced" makes every class count alike; or weights, as in `fit`. They
            sway which label is chosen, but not the probabilities.
        checkpoint: A model file that is written as training goes on, as in `fit`.
        seed: Reseeds the random generator before the weights are drawn.
        time: The name of a column of times, or each row's. The latest rows are then held out.
        group: The name of a column of groups, such as patients, or each row's. Whole groups are
            then held out; or with `time`, the latest rows of each.
        members: How many networks are averaged. 1 gives one small network.
        categorical: The names of columns whose numbers are categories, such as postal codes.
        sample_weight: How much each row counts, or the name of a column that says so and is then
            not an input.
        threshold: For two classes, the probability of the second above which it is chosen.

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

        # One sample, with a missing value and a category that training never saw.
        shirts = table({colour = ["red", "blue", "red", "blue"], size = [1, 2, 8, 9]})
        shirts.fits = shirts.size < 5
        net = fit_table(shirts, "fits", validation = 0, members = 1, seed = 1)
        print(net.predict_one({size = 1.5, colour = "green"}))
        print(net.predict_one({size = 8.5, colour = none}))

    How it works:
        Numbers are cut into bins, categories get an input or an embedding each, dates become a
        trend and a place in the calendar, and free text becomes hashed words and word pieces. A
        missing value becomes the median, and a further input marks it. A column of identifiers is
        left out, with a note. A word in a column of numbers is an error that shows the cell.

        Each network is a `bins_layer`, a `select_layer` and residual blocks of dense layers.
        Their outputs on the rows that they held out calibrate the probabilities, and give
        `predict_interval` its widths.

    Reference:
        Gorishniy, Rubachev and Babenko (2022), "On Embeddings for Numerical Features in Tabular
        Deep Learning".

    Keywords:
        tabular data, automl, categorical features, classification, regression, text classification,
        sentiment analysis, gradient boosting, random forest, xgboost, catboost

    See also:
        fit, evaluate, predict_class, cross_validate, read_csv, read_chunks
    """
    held_out, share = (validation, None) if isinstance(validation, Table) else (None, validation)
    survey = None
    if not isinstance(table, Table):
        refuse_per_row(time=time, group=group, sample_weight=sample_weight)
        if isinstance(pieces := tables_of(table), Table):
            table = pieces
        else:
            own_share = 0 if held_out is not None else SHARE if share is None else share
            survey = Survey(pieces, target, listed(categorical or []), own_share, shuffle, note)
            table = survey.labels
    named = sorted({*listed(categorical or []), *(survey.digest if survey else table).categorical})
    widths = HIDDEN if hidden is None else listed(hidden)
    recipe = Recipe(members, widths, dropout, [x for x in named if x != target], threshold)
    rows = table if survey else tables.usable_rows(table, target, note, named)
    used = ~missing(table.column(target))
    weights = weights_of_rows(table, sample_weight, used)
    keys = row_keys(table, time, group, used)
    keys.check(rows.height)
    if isinstance(sample_weight, str):
        rows = rows.drop({sample_weight} - {target})
    if weights is not None and weights.any():
        rows, keys, weights = rows.take(weights > 0), keys.take(weights > 0), weights[weights > 0]
    rows = tables.with_merged_labels(rows, target, note)
    task = task or tables.task_of(loss) or ("classify" if target in named else None)
    own = optimizer or fitting.OPTIMIZER
    job = Job(
        target,
        tables.classes_of(target, rows.columns[target], task),
        recipe,
        loss,
        own if lr is None else replace(own, schedule=optimizers.optimizer("sgd", lr).schedule),
        Restraints(l1 or 0.0, l2 or 0.0, clip_norm),
    )

    def planned(model: Model, plan: Plan) -> tuple[Model, Plan]:
        settings = settings_of(plan, time=time, group=group, sample_weight=sample_weight)
        save = None if checkpoint is None else checkpointer(model, checkpoint)
        note_code = functools.partial(samples.note_code, model)
        plan = replace(plan, checkpoint=keeping_unfinished(save), note_code=note_code)
        return replace(model, fitted_with=settings), plan

    if held_out is not None or share == 0:
        keys.refuse()
    epochs = epochs or job.usual_epochs(survey.trained if survey else rows.height)
    plan = Plan(epochs, batch_size or 0, shuffle, share, patience, class_weight)
    with progress_bar(epochs) as report:
        plan = replace(plan, report=report, note=note, keys=keys, sample_weight=weights)
        generator = context().generator(seed)
        if survey:
            return fitting.fit_surveyed(job, survey, plan, generator, held_out, planned)
        return fitting.fit(job, rows, plan, generator, held_out, planned)
