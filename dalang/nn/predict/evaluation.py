"""Scoring a model on samples whose targets are known."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.wording import counted, listing, suggest
from dalang.nn.backend.trees import map_leaves
from dalang.nn.functions import metrics
from dalang.nn.inputs.batches import total_loss
from dalang.nn.inputs.codec import in_own_units
from dalang.nn.inputs.samples import Data, Note, Samples, read
from dalang.nn.model.labels import Label, show_label
from dalang.nn.model.model import Model
from dalang.nn.predict.prediction import classifying, likeliest_outputs, named
from dalang.nn.predict.predictor import Predictor

Positive: TypeAlias = Label | Mapping[str, Label] | None
"""The class that F1 scores, or one for each of some named outputs."""


def evaluate(
    model: Model, X: Data, Y: Data, note: Note = lambda text: None, positives: Sequence[Any] = ()
) -> dict[str, Any]:
    """The model's loss, with the usual scores of a classifier or of a regressor."""
    # This numbers labels that the model never saw.
    knowing, samples = read(model, X, Y, scoring=True, scan=False)
    rows = _rows_with_known_labels(model, knowing, samples, note)
    predictor = Predictor(model, logits=True)
    outputs = predictor.sound_outputs(model.state, samples.inputs, X)
    scores: list[dict[str, Any]] = []
    reals = model.network.real_outputs(samples.inputs, samples.targets)
    for index, (output, y, out, real) in enumerate(
        zip(model.outputs, samples.targets, outputs, reals, strict=True)
    ):
        if real is not None:
            y, out = y[real], out[real]
        if not len(y):  # every sample lacks this target
            names = ("accuracy", "f1") if output.classes else ("mae", "rmse", "r2")
            scores.append(dict.fromkeys(names, np.nan))
        elif output.classes is None:
            predicted = in_own_units(out, model.state.target_scales[index], output.origin)
            scores.append(metrics.regression_scores(y, predicted))
        else:
            judge = knowing if output.unlabelled else model
            chosen = likeliest_outputs(judge, index, out)
            true, classes = y.round().astype(np.intp), knowing.outputs[index].classes or ()
            positive = positives[index] if positives else None
            scores.append(metrics.classification_scores(true, chosen, classes, positive))
    chosen_rows = map_leaves(lambda x: x[rows], (samples.targets, outputs, reals))
    each = predictor.losses(model.state, *chosen_rows)
    parts = zip(each, scores, chosen_rows[2], strict=True)
    scores = [
        {"loss": x if real is None or real.any() else np.nan, **own} for x, own, real in parts
    ]
    return {"loss": total_loss(each, model.loss_weights), **named(model, scores)}


def _rows_with_known_labels(
    model: Model, knowing: Model, samples: Samples, note: Note
) -> NDArray[np.bool_] | slice:
    """Only these have a loss: the model gives any other label a probability of 0."""
    rows, unseen = np.ones(samples.size, bool), list[Any]()
    for output, wider, y in zip(model.outputs, knowing.outputs, samples.targets, strict=True):
        if output.classes and wider.classes and (new := wider.classes[len(output.classes) :]):
            rows &= (y < len(output.classes)).reshape(len(y), -1).all(axis=1)
            unseen += new
    if not unseen:
        return slice(None)
    names = listing(map(show_label, unseen))
    if not rows.any():
        raise DalangError(f"every sample has a label that the model was not trained on: {names}")
    note(f"the model was not trained on {names}, so it misses {counted(int((~rows).sum()), 'row')}")
    return rows


def positive_classes(model: Model, data: Samples, given: Positive) -> list[Label | None]:
    """For each output, the class that is asked for, or else the rarer of two in the data."""
    names = model.network.output_names
    if not isinstance(given, Mapping):
        given = {} if given is None else {names[index]: given for index in classifying(model)}
    if unknown := [name for name in given if name not in names]:
        hint = suggest(unknown[0], filter(None, names), "outputs")
        raise DalangError(f"`positive` names `{unknown[0]}`, which is no output of the model", hint)
    chosen, reals = [], model.network.real_outputs(data.inputs, data.targets)
    for name, output, y, real in zip(names, model.outputs, data.targets, reals, strict=True):
        labels = [label for label in output.classes or () if label is not None]
        if name in given and not labels:
            raise DalangError("`positive` names a class, but this model predicts numbers")
        if name in given:
            check_positive(given[name], labels)
        indices = (y if real is None else y[real]).round().astype(np.intp)
        rarer = metrics.rarer_class(indices, output.classes) if output.classes else None
        chosen.append(given.get(name, rarer))
    return chosen


def check_positive(positive: Label, labels: list[Label]) -> None:
    """Beside a lone label, it may be the one that the samples lack."""
    of_a_kind = all(isinstance(label, str) == isinstance(positive, str) for label in labels)
    if positive not in labels and not (len(labels) == 1 and of_a_kind):
        raise DalangError(
            f"`positive` is {show_label(positive)}, "
            f"but the labels are {listing(map(show_label, labels))}"
        )
