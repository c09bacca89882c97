"""Outputs, probabilities, labels and scores for any number of rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.nn.backend.arrays import Either, Tensor, library
from dalang.nn.functions.activations import sigmoid, softmax
from dalang.nn.inputs.batches import by_rows
from dalang.nn.inputs.codec import in_own_units
from dalang.nn.inputs.samples import Data
from dalang.nn.model import labels
from dalang.nn.model.model import Model
from dalang.nn.predict import repeating


def predict(model: Model, X: Data) -> Any:
    """What the last layer gives, in the target's own units."""
    return named(model, repeating.outputs(model, X, logits=False))


def predict_proba(model: Model, X: Data) -> Any:
    return by_classifier(model, probabilities, repeating.outputs(model, X, logits=True))


def predict_class(model: Model, X: Data) -> Any:
    return by_classifier(model, likeliest, repeating.outputs(model, X, logits=True))


def named(model: Model, results: Sequence[Any]) -> Any:
    """The lone result, or a dict of them if the model names its outputs."""
    names = model.network.output_names
    return dict(zip(names, results, strict=True)) if names[0] else results[0]


def classifying(model: Model) -> list[int]:
    """The outputs that have probabilities; if none has, the first, which can then say why not."""
    pairs = enumerate(zip(model.outputs, model.network.squashes, strict=True))
    return [index for index, (output, squash) in pairs if output.classes or squash] or [0]


def by_classifier(model: Model, answer: Callable[..., Any], outputs: Sequence[Tensor]) -> Any:
    """As `named`, without the outputs of a graph that predict numbers."""
    names = model.network.output_names
    answers = {names[index]: answer(model, index, outputs[index]) for index in classifying(model)}
    return answers if names[0] else answers[""]


def restored(model: Model, outputs: Sequence[Tensor]) -> Any:
    origins = [output.origin for output in model.outputs]
    return named(model, list(map(in_own_units, outputs, model.state.target_scales, origins)))


def probabilities(model: Model, index: int, out: Either) -> Either:
    """From one output's logits. A class that has no label yet gets 0."""
    output = model.outputs[index]
    if output.classes is None:
        if model.network.squashes[index]:
            return out
        raise DalangError(
            "this model predicts numbers, not classes",
            'use `predict`; or train it on labels with loss = "cross_entropy"',
        )
    xp, free = library(out), np.array([label is None for label in output.classes])
    if output.independent or out.shape[-1] == 1:
        return xp.full_like(out, free[0]) if free[0] != free[1] else sigmoid(out)
    return by_rows(softmax, out if free.all() or not free.any() else xp.where(free, -np.inf, out))


def with_threshold(model: Model, threshold: float) -> Model:
    """The model that chooses the second of its two classes above this probability."""
    (output, *others), shapes = model.outputs, [port.shape for port in model.inputs]
    if others or output.independent or len(output.classes or ()) != 2:
        raise DalangError("`threshold` needs a classifier with two classes")
    width = model.network.out_shapes(shapes)[0][-1] or 2
    leaning = (0.0, math.log((1 - threshold) / threshold))[-width:]
    return replace(model, outputs=(replace(output, leaning=leaning),))


def likeliest(model: Model, index: int, out: NDArray[np.float64]) -> NDArray[Any]:
    """The labels that one output's logits choose."""
    classes = model.outputs[index].classes
    chosen = likeliest_outputs(model, index, out)
    if classes is None:
        return chosen
    if model.outputs[index].unlabelled:
        raise DalangError("this model has not seen any label yet", "train it first")
    return labels.decode(classes, chosen)


def likeliest_outputs(model: Model, index: int, out: NDArray[np.float64]) -> NDArray[np.intp]:
    output = model.outputs[index]
    if output.leaning:
        out = out + output.leaning
    if output.classes and out.shape[-1] > 1 and not (output.independent or None in output.classes):
        return np.asarray(out.argmax(-1))  # the softmax keeps their order
    chances = probabilities(model, index, out)
    if output.independent:
        return np.asarray(chances > 0.5, np.intp)
    return np.asarray(chances[..., 0] > 0.5 if out.shape[-1] == 1 else chances.argmax(-1), np.intp)
