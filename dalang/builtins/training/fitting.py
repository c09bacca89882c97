"""Training in batches."""

import functools
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np

from dalang.base.random import Generator
from dalang.base.scratch import scratch_space
from dalang.base.splits import RowKeys
from dalang.base.wording import note
from dalang.builtins.models import raw_samples, samples
from dalang.builtins.models.model_files import checkpointer
from dalang.builtins.models.samples import Inputs, Targets
from dalang.builtins.specs import Losses, OptimizerSpec, Rate
from dalang.builtins.tables.row_keys import RowKey, row_keys, weights_of_rows
from dalang.builtins.training.progress import keeping_unfinished, progress_bar
from dalang.builtins.training.sources import Pieces, is_source, read_if_needed, refuse_per_row
from dalang.data.table.table import Column, Table, missing
from dalang.interp.binding.context import context
from dalang.interp.binding.parameters import Check, Count, Floats, NonNegative, Share, Size
from dalang.interp.binding.registry import builtin
from dalang.interp.values.types import Value, to_value
from dalang.nn.model.model import Model, new_key
from dalang.nn.online.stream.building import mixture_of
from dalang.nn.online.stream.detecting import is_detector
from dalang.nn.train import training
from dalang.nn.train.configuring import configure, refuse_settings, with_replay
from dalang.tasks import tables
from dalang.tasks.anomalies import detection
from dalang.tasks.settings import settings_of
from dalang.tasks.streams import learning
from dalang.tasks.tables.fitting import fit_further, fit_stored_further

CHAPTER = "Training"
EPOCHS, BATCH_SIZE = 100, 32

Validation: TypeAlias = (
    Share
    | Annotated[tuple[Value, Value], Check("a pair (X, Y)", bool)]
    | Table
    | Annotated[Floats, Check("an encoder's rows", lambda X: X.ndim > 1)]
)
LossWeights: TypeAlias = Annotated[
    dict[str, raw_samples.Weight], Check("a Record of weights by output", bool)
]
ClassWeights: TypeAlias = (
    Literal["balanced"]
    | Annotated[dict[str, NonNegative], Check("a Record of weights by label", bool)]
    | Annotated[list[NonNegative], Check("a Vector with a weight for each output", any)]
)


@builtin(must_use=True)
@scratch_space()
def fit(
    model: Model,
    X: Inputs,
    Y: Targets = None,
    epochs: Count | None = None,
    batch_size: Count | None = None,
    optimizer: OptimizerSpec | None = None,
    lr: Rate | None = None,
    loss: Losses | None = None,
    shuffle: bool = True,
    validation: Validation | None = None,
    patience: Count | None = None,
    l1: NonNegative | None = None,
    l2: NonNegative | None = None,
    clip_norm: NonNegative | None = None,
    class_weight: ClassWeights | None = None,
    checkpoint: Path | None = None,
    seed: int | None = None,
    time: RowKey = None,
    group: RowKey = None,
    sample_weight: RowKey = None,
    loss_weights: LossWeights | None = None,
) -> Model:
    """Train a model on rows of data, going on from where it stands.

    Args:
        model: The Model to start from. It is not changed.
        X: The samples, along the first axis. For more than fits in memory: the path of a .npy,
            Parquet or CSV file; a Stream of batches; or a Function that gives batch 0, 1, … and
            then `none`. A batch is a pair `(X, Y)`, or what a file would hold.
        Y: Each sample's target: numbers for a regressor, labels of any kind for a classifier. A
            model from `fit_table` takes a Table as X, and finds the targets there. An
            `autoencoder` or `incremental_pca` needs none. For a .npy file, it may be another's
            path; for a file or batches of Tables, it names the target's column, or several.
        epochs: How many times to go through the data; 100 if left out. A stream model goes
            through once, a row at a time.
        batch_size: How many samples make one update; 32 if left out.
        optimizer: Such as `adam()` or `sgd(0.1)`. Like `lr`, `loss`, `l1`, `l2` and `clip_norm`,
            it stays with the model, and is the model's own if left out.
        lr: A new learning rate, or schedule, for the optimizer.
        loss: "mse", "mae", "huber", "poisson", "quantile(0.9)" at any level, "cross_entropy",
            "binary_cross_entropy", or a function `(y, out)` that gives a Number or one value a
            sample.
        shuffle: Whether each epoch takes the rows in a new order.
        validation: A share of the rows to hold out, a pair `(X, Y)`, a Table or an encoder's X,
            whose loss after each epoch goes into `val_history`.
        patience: Early stopping: stop after this many epochs without a new lowest validation loss,
            and return the best epoch's model, or the given one if it is trained and no epoch beats
            it. Without `validation`, a tenth of the rows is held out.
        l1: Adds `l1 * sum(abs(w))` over the weights, but not the biases, to what is minimised.
        l2: Adds `l2 * sum(w .^ 2)` likewise.
        clip_norm: Shrinks any gradient that is longer than this. 0 turns clipping off.
        class_weight: "balanced" makes every class count alike, however rare. Or give a Record of
            weights by label, or a Vector with one for each output.
        checkpoint: A model file that is written every few seconds, on Ctrl-C and at the end. One
            that holds a more trained model is never replaced: resume from it with `load_model`.
        seed: Reseeds the random generator, and draws from it the key for shuffling and dropout.
        time: Each row's time, or its column's name. The share held out is then the latest rows.
        group: Each row's group, such as a patient, or its column's name. Whole groups are then
            held out; or with `time`, the latest rows of each.
        sample_weight: How much each row counts, or its column's name. Only their ratios matter.
        loss_weights: With several outputs, a Record of how much each one's loss counts; 1 for any
            that it leaves out. It stays with the model.

    Returns:
        A new Model, with one more entry for each epoch in `loss_history` and `lr_history`.

    Examples:
        x = [0, 1, 2, 3]
        line = sequential(dense_layer(1, 1), seed = 1).fit(x, 2 * x + 1, epochs = 500, lr = 0.1)
        print(round(line.predict([10]), 3))

        # Stop when held-out rows no longer gain, and keep the best epoch.
        data = read_csv("digits.csv")
        parts = train_test_split(data.drop("digit").to_matrix(), data.digit, seed = 1)
        net = mlp_classifier(64, [64], 10, seed = 1)
        net = net.fit(parts.X_train, parts.y_train, epochs = 500, validation = 0.2, patience = 10)
        print("stopped early: {length(net.loss_history) < 500}")
        print("accuracy {net.evaluate(parts.X_test, parts.y_test).accuracy:.2f}")

        # A loss of your own: this one aims at the 90th percentile.
        pinball(y, out) := max(0.9 * (y - out), 0.1 * (out - y))
        X = rand(1000, 1, seed = 1)
        y = 10 * X + randn(1000, 1)
        net = mlp_regressor(1, [8], seed = 1).fit(X, y, loss = pinball, lr = cosine_decay(0.01))
        print("share of targets below it: {mean(y < net.predict(X)):.1f}")

    How it works:
        Many updates run in one compiled program, which is kept for later calls and later runs.
        `loss_history` holds each epoch's mean loss, with each batch measured before its update
        and no penalty added. A named loss sees standardised targets; a function sees them in
        their own units, or a classifier's output indices and logits.

        A share held out is the same rows each time, with every class in both parts. It is the
        last rows if `shuffle` is false, and the last of each series if the rows are overlapping
        windows. `train_test_split` says more of that, and of `time` and `group`.

        No row is left out and no value is changed for looking odd. A note points out a value that
        looks like a code for a missing one, such as -9999.

    Keywords:
        train, train a model, train a neural network, epochs, batch size, early stopping,
        regularization, class weights, imbalanced classes

    See also:
        compile, evaluate, predict, learn_one, cross_validate, read_chunks
    """
    model = compile_(model, optimizer, loss, l1, l2, clip_norm, lr=lr, loss_weights=loss_weights)
    if seed is not None:
        model = model.with_state(key=new_key(context().generator(seed)))
    save = None if checkpoint is None else checkpointer(model, checkpoint)
    X = read_if_needed(model, X, time, group, sample_weight)
    if mixture_of(model) or is_detector(model):
        held = {"validation": validation, "patience": patience, "time": time, "group": group}
        refuse_settings(
            model,
            epochs=None if epochs == 1 else epochs,
            batch_size=batch_size,
            class_weight=class_weight,
            sample_weight=sample_weight,
            **held,
        )
        if is_detector(model):
            raw_samples.refuse_labels(Y)
            model = detection.fit(model, raw_samples.series(X))
        else:
            shuffler = Generator(int(model.state.key[0]) + model.steps) if shuffle else None
            model = learning.fit(model, *raw_samples.lessons(model, X, Y), shuffler)
        if save:
            save(model)
        return model
    epochs, batch_size = epochs or EPOCHS, batch_size or BATCH_SIZE
    held_out: Any = validation
    pieces = None
    if is_source(model, X):
        refuse_per_row(time=time, group=group, sample_weight=sample_weight)
        pieces = Pieces(model, X, Y)
    if pieces and isinstance(validation, Table):
        held_out = pieces.arrays(validation)
    elif isinstance(validation, tuple):
        held_out = samples.pair(model, *validation)
    elif isinstance(validation, Table | np.ndarray):
        held_out = samples.pair(model, to_value(validation), None)
    keys = keys_of_used_rows(model, X, Y, time, group)
    if not (isinstance(validation, float) and validation) and not (validation is None and patience):
        keys.refuse()
    weights = weights_of_rows(X, sample_weight, used_rows(model, X, Y))
    arrays = pieces.only if pieces else samples.pair(model, X, Y)
    with progress_bar(epochs) as report:
        plan = training.Plan(
            epochs,
            batch_size,
            shuffle,
            held_out,
            patience,
            class_weight,
            checkpoint=keeping_unfinished(save),
            report=report,
            note=note,
            note_code=functools.partial(samples.note_code, model),
            keys=keys,
            sample_weight=weights,
        )
        per_row = {"time": time, "group": group, "sample_weight": sample_weight}
        settings = settings_of(plan, len(model.history.loss), **per_row)
        of_table = model.kind == tables.KIND
        if of_table and class_weight is None and model.fitted_with:
            settings["class_weight"] = model.fitted_with.get("class_weight")  # its labels follow it
        model = replace(model, fitted_with=settings)
        if arrays:
            return (fit_further if of_table else training.fit)(model, *arrays, plan)
        on_disk = fit_stored_further if of_table else training.fit_stored
        return on_disk(*training.from_pieces(model, pieces or (), plan), plan)


def keys_of_used_rows(model: Model, X: Value, Y: Value, time: Value, group: Value) -> RowKeys:
    return row_keys(X, time, group, used_rows(model, X, Y))


def used_rows(model: Model, X: Value, Y: Value) -> Column | None:
    """Of a Table, only the rows with a target are learned from."""
    if (target := tables.target_of(model)) is None or not isinstance(X, Table):
        return None
    return ~missing(samples.with_target(X, target, Y).column(target))


@builtin(must_use=True)
def compile_(
    model: Model,
    optimizer: OptimizerSpec | None = None,
    loss: Losses | None = None,
    l1: NonNegative | None = None,
    l2: NonNegative | None = None,
    clip_norm: NonNegative | None = None,
    replay: Size | None = None,
    memory: Count | None = None,
    lr: Rate | None = None,
    loss_weights: LossWeights | None = None,
) -> Model:
    """Set how a model learns, in `fit` and in `learn_one` alike, without training it.

    Args:
        model: The Model to start from. It is not changed.
        optimizer: Such as `adam()` or `sgd(0.1)`.
        loss: "mse", "mae", "huber", "poisson", "quantile(0.9)" at any level, "cross_entropy",
            "binary_cross_entropy", or a function `(y, out)` that gives a Number or one value a
            sample.
        l1: Adds `l1 * sum(abs(w))` over the weights, but not the biases, to what is minimised.
        l2: Adds `l2 * sum(w .^ 2)` likewise.
        clip_norm: Shrinks any gradient that is longer than this. 0 turns clipping off.
        replay: How many earlier samples each update of `learn_one`, `prequential` or a Learner
            also trains on, drawn at random from the memory. 0 turns replay off.
        memory: How many of the latest samples replay draws from; at first 1000.
        lr: A new learning rate, or schedule, for the optimizer.
        loss_weights: With several outputs, a Record of how much each one's loss counts; 1 for any
            that it leaves out.

    Returns:
        A new Model. Whatever is left out stays as it was.

    Examples:
        net = sequential(dense_layer(1, 1, init = "zeros")).compile(optimizer = sgd(0.1))
        print(net.learn_one([1], 5).params[0].w)

        # Clipping bounds what a single outlier can do.
        print(net.compile(clip_norm = 1).learn_one([1], 5000).params[0].w)

        # Replay gets more out of a short stream.
        data = read_csv("image_segments.csv")
        X = data.drop("category").to_matrix()
        net = mlp_classifier(18, [64], 7, seed = 1)
        plain = net.prequential(X, data.category).accuracy
        print(net.compile(replay = 8).prequential(X, data.category).accuracy > plain + 0.02)

    How it works:
        An optimizer of the same kind keeps its state, such as Adam's averages, so changing the
        rate does not disturb training. A cross-entropy loss makes the model a classifier, and is
        taken from the logits even when the last layer has a softmax or a sigmoid.

        The replay memory is part of the Model and of its file. `fit`, which comes back to every
        row anyway, neither uses nor fills it.

    Keywords:
        set the optimizer, change the learning rate

    See also:
        fit, learn_one, adam
    """
    model = with_replay(model, replay, memory)
    return configure(
        model,
        optimizer=optimizer,
        lr=lr,
        loss=loss,
        loss_weights=loss_weights,
        l1=l1,
        l2=l2,
        clip_norm=clip_norm,
    )
