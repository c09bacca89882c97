"""Outputs, probabilities, labels and scores for any number of rows."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.wording import counted, listing
from dalang.nn.backend import runtime
from dalang.nn.backend.runtime import Tensor
from dalang.nn.backend.trees import map_leaves
from dalang.nn.functions import metrics
from dalang.nn.functions.activations import sigmoid, softmax
from dalang.nn.inputs.samples import Data, Samples, by_name, read, read_inputs
from dalang.nn.model import labels
from dalang.nn.model.model import Model
from dalang.nn.model.scaling import Scale
from dalang.nn.predict.predictor import Predictor, placed
from dalang.nn.train.step import Forward
from dalang.nn.train.validation import Note

_FEW_VALUES = 1 << 17  # beyond which the checks cost little beside the work
_MOST_SHORT_WAYS = 256


def predict(model: Model, X: Data) -> Any:
    """What the last layer gives, in the target's own units."""
    outputs = _outputs(model, X, logits=False)
    scales = model.state.target_scales
    return named(model, list(map(in_own_units, outputs, scales, [o.origin for o in model.outputs])))


def predict_proba(model: Model, X: Data) -> Any:
    outputs = _outputs(model, X, logits=True)
    return _by_classifier(model, probabilities, outputs)


def predict_class(model: Model, X: Data) -> Any:
    outputs = _outputs(model, X, logits=True)
    return _by_classifier(model, likeliest, outputs)


def _outputs(model: Model, X: Data, *, logits: bool) -> list[NDArray[np.float64]]:
    """A few rows shaped like earlier ones skip the checks that those have passed."""
    runtime.start()
    held = model.__dict__
    short_ways = held.setdefault("short_ways", {})
    few = type(X) is np.ndarray and X.dtype == float and X.size <= _FEW_VALUES
    key = (logits, X.shape) if few else None  # type: ignore[union-attr]
    if key in short_ways and (outputs := short_ways[key](X)):
        return outputs  # type: ignore[no-any-return]
    inputs, predictor = read_inputs(model, X), Predictor(model, logits=logits)
    if key and len(short_ways) < _MOST_SHORT_WAYS and model.network.index_counts[0] is None:
        if "placed" not in held:  # one copy serves every shape, and waits until one comes again
            held["placed"] = functools.cache(functools.partial(placed, model.state))
        if short_way := predictor.for_few_rows(inputs[0].shape, held["placed"]):
            short_ways[key] = short_way
    return predictor.sound_outputs(model.state, inputs)


def predict_traced(model: Model, X: Data, *, proba: bool) -> Any:
    """`predict` or `predict_proba` inside a function that JAX is tracing."""
    import jax.numpy as jnp

    blanks = read_inputs(model, map_leaves(lambda x: np.zeros(x.shape), X))
    given = by_name(model.network.input_names, X, "X")
    inputs = []
    for x, blank, port in zip(given, blanks, model.inputs, strict=True):
        x = x.reshape(blank.shape)
        inputs.append(jnp.asarray(x if port.origin is None else x - port.origin, float))
    state = map_leaves(lambda leaf: jnp.asarray(leaf, float), model.state)
    outputs = Forward.of(model, logits=proba).predict(state, inputs)
    if proba:
        return _by_classifier(model, probabilities, outputs)
    origins = [output.origin for output in model.outputs]
    return named(model, list(map(in_own_units, outputs, state.target_scales, origins)))


def evaluate(
    model: Model, X: Data, Y: Data, note: Note = lambda text: None, positives: Sequence[Any] = ()
) -> dict[str, Any]:
    """The model's loss, with the usual scores of a classifier or of a regressor."""
    knowing, samples = read(model, X, Y, scoring=True)  # it numbers labels that the model never saw
    rows = _rows_with_known_labels(model, knowing, samples, note)
    predictor = Predictor(model, logits=True)
    outputs = predictor.sound_outputs(model.state, samples.inputs)
    scores = []
    reals = model.network.real_outputs(samples.inputs)
    for index, (output, y, out, real) in enumerate(
        zip(model.outputs, samples.targets, outputs, reals, strict=True)
    ):
        if real is not None:
            y, out = y[real], out[real]
        if output.classes is None:
            predicted = in_own_units(out, model.state.target_scales[index], output.origin)
            scores.append(metrics.regression_scores(y, predicted))
        else:
            judge = knowing if output.unlabelled else model
            chosen = likeliest_outputs(judge, index, out)
            true, classes = y.round().astype(np.intp), knowing.outputs[index].classes or ()
            positive = positives[index] if positives else None
            scores.append(metrics.classification_scores(true, chosen, classes, positive))
    chosen_rows = map_leaves(lambda x: x[rows], (samples.targets, outputs, reals))
    loss = predictor.loss(model.state, *chosen_rows)
    return {"loss": loss, **named(model, scores)}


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
    names = listing(map(labels.show_label, unseen))
    if not rows.any():
        raise DalangError(f"every sample has a label that the model was not trained on: {names}")
    note(f"the model was not trained on {names}, so it misses {counted(int((~rows).sum()), 'row')}")
    return rows


def named(model: Model, results: Sequence[Any]) -> Any:
    """The lone result, or a dict of them if the model names its outputs."""
    names = model.network.output_names
    return dict(zip(names, results, strict=True)) if names[0] else results[0]


def classifying(model: Model) -> list[int]:
    """The outputs that have probabilities; if none has, the first, which can then say why not."""
    pairs = enumerate(zip(model.outputs, model.network.squashes, strict=True))
    return [index for index, (output, squash) in pairs if output.classes or squash] or [0]


def _by_classifier(model: Model, answer: Callable[..., Any], outputs: Sequence[Tensor]) -> Any:
    """As `named`, without the outputs of a graph that predict numbers."""
    names = model.network.output_names
    answers = {names[index]: answer(model, index, outputs[index]) for index in classifying(model)}
    return answers if names[0] else answers[""]


def in_own_units(out: Tensor, scale: Scale | None, origin: Tensor | None) -> Tensor:
    restored = out if scale is None else scale.restore(out)
    return restored if origin is None else restored + origin


def probabilities(model: Model, index: int, out: Tensor) -> Tensor:
    """From one output's logits. A class that has no label yet gets 0."""
    output = model.outputs[index]
    if output.classes is None:
        if model.network.squashes[index]:
            return out
        raise DalangError(
            "this model predicts numbers, not classes",
            'use `predict`; or train it on labels with loss = "cross_entropy"',
        )
    xp, free = out.__array_namespace__(), np.array([label is None for label in output.classes])
    if output.independent or out.shape[-1] == 1:
        return xp.full_like(out, free[0]) if free[0] != free[1] else sigmoid(out)
    return softmax(out if free.all() else xp.where(free, -np.inf, out))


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
    if (
        output.classes
        and None not in output.classes
        and out.shape[-1] > 1
        and not output.independent
    ):
        return np.asarray(out.argmax(-1))  # the softmax keeps their order
    chances = probabilities(model, index, out)
    if output.independent:
        return np.asarray(chances > 0.5, np.intp)
    return np.asarray(chances[..., 0] > 0.5 if out.shape[-1] == 1 else chances.argmax(-1), np.intp)
