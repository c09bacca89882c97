"""Test, then train: every row of a stream is predicted before it is learned (Dawid 1984)."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dalang.base import splits
from dalang.nn.inputs.codec import flat, in_own_units
from dalang.nn.inputs.samples import Arrays, Data, Samples, read
from dalang.nn.layers.core import marker
from dalang.nn.model import labels
from dalang.nn.model.labels import Classes
from dalang.nn.model.model import Model
from dalang.nn.online import baselines, one_sample, scoring
from dalang.nn.online.runner import Runner
from dalang.nn.predict.predictor import Predictor


def prequential(model: Model, X: Data, Y: Data, delay: int | None) -> dict[str, Any]:
    """A row's target is learned once `delay` more rows have been predicted."""
    samples, stages = _labelled_in_order(model, X, Y)
    count = samples.size
    delay = min(_horizon(samples) - 1 if delay is None else delay, count - 1)
    predictor = Predictor(model, logits=True)
    outputs = predictor.sound_outputs(model.state, tuple(x[: delay + 1] for x in samples.inputs))
    scaled = zip(outputs, model.state.target_scales, strict=True)
    pieces = [scoring.answers(model, [in_own_units(out, scale, None) for out, scale in scaled])]
    parts = (*samples.inputs, *samples.targets)
    for start, stop in pairwise([*stages, count]):
        model, runner = model.with_classes(stages[start]), None
        while start < stop:
            if runner is None or not runner.takes(flat(parts, slice(start, start + 1))):
                first = Samples(*(tuple(x[start : start + 1] for x in side) for side in samples))
                runner = Runner(model, first, predicts=True)
            rows = flat(parts, slice(start, min(stop, start + runner.room)))
            end = start + runner.takes(rows)
            ahead = flat(samples.inputs, slice(start + delay + 1, end + delay + 1))
            run = runner.learn(rows[: end - start], ahead=ahead)
            model = runner.model
            if len(run.losses) < end - start:
                raise one_sample.divergence(model, samples.inputs)
            predicted = [out[: len(ahead)] for out in run.outputs]
            if any(np.isnan(out).any() for out in predicted):
                predictor.sound_outputs(model.state, samples.inputs)  # it raises, naming the row
            pieces.append(scoring.answers(model, predicted))
            start = end
    answers = map(np.concatenate, zip(*pieces, strict=True))
    return {"model": model, **_scores(model, samples, list(answers), delay)}


def _labelled_in_order(
    model: Model, X: Data, Y: Data
) -> tuple[Samples, dict[int, tuple[Classes | None, ...]]]:
    """The samples, and the classes from each row on that brings a new label.

    Labels take their outputs in the order in which they arrive, as with `learn_one`.
    """
    knowing, samples = read(model, X, Y)
    classes, given, arrivals = list(model.classes), {}, {0}
    for index, (y, known) in enumerate(zip(samples.targets, knowing.classes, strict=True)):
        if known and known != classes[index]:
            rows = marker.present(y)  # one that lacks its target has the first label meanwhile
            given[index] = labels.decode(
                known, np.where(rows, y.T, y[rows].flat[0]).T.astype(np.intp)
            )
            arrivals.update((np.unique(y, return_index=True)[1] // y[0].size).tolist())
    stages, targets = {}, list(samples.targets)
    for row in sorted(arrivals):
        for index, y in given.items():
            if marker.present(targets[index][row : row + 1])[0]:
                classes[index] = labels.encode(classes[index] or (), y[row : row + 1])[0]
        stages[row] = tuple(classes)
    for index, y in given.items():
        indices = labels.encode(classes[index] or (), y)[1]
        targets[index] = marker.without(indices, ~marker.is_real(targets[index]))
    return samples._replace(targets=tuple(targets)), stages


def _horizon(samples: Samples) -> int:
    """How many steps a target spans, if the targets are overlapping windows of a series."""
    return max((y.shape[1] for y in samples.targets if splits.rows_overlap(y)), default=1)


def _last_steps(y: NDArray[Any], inputs: Arrays, delay: int) -> baselines.Guesses:
    """The end of the last known target, or of a row's own window, repeated over the horizon."""
    steps = [np.atleast_3d(y)[: -delay - 1, -1]] if y.ndim in (2, 3) and y.shape[1] > 1 else []
    for x in inputs:
        if x.size and (x.ndim == 3 or (x.ndim == 2 and (steps or splits.rows_overlap(x)))):
            step = np.atleast_3d(x)[delay + 1 :, -1]
            steps += [step, *step.T[..., None]]  # the target may be just one of its channels
    return (np.tile(x, y[0].size // x.shape[1]) for x in steps if y[0].size % x.shape[1] == 0)


def _scores(
    model: Model, samples: Samples, answers: list[NDArray[Any]], delay: int
) -> dict[str, Any]:
    """With named outputs, each entry is a dict by name."""
    result: dict[str, Any] = {}
    names, reals = model.network.output_names, model.network.real_outputs(*samples)
    parts = zip(names, model.outputs, samples.targets, answers, reals, strict=True)
    for name, port, y, answer, steps in parts:
        windows = () if port.classes or model.network.rebuilds else samples.inputs
        lasts = _last_steps(y, windows, delay)
        y, shape = y.reshape(len(y), -1), answer.shape
        answer = answer.reshape(y.shape)
        real = None if steps is None else steps.reshape(len(y), -1).repeat(y.size // steps.size, 1)
        y = y if real is None else np.where(real, y, 0)
        truth = y.round().astype(np.intp) if port.classes else y
        scores = scoring.scores(answer, truth, bool(port.classes), delay, real, lasts)
        answer = labels_at(port.classes, answer) if port.classes else answer
        predictions = answer[:, 0] if y.shape[1] == 1 else answer.reshape(shape)
        for field, value in {"predictions": predictions, **scores}.items():
            result[field] = {**result.get(field, {}), name: value} if name else value
    return result


def labels_at(classes: Classes, indices: NDArray[np.intp]) -> NDArray[Any]:
    """A prediction from before the first label is NaN among numbers, and otherwise None."""
    numbers = any(type(label) is float for label in classes)
    return np.array([*classes, None], float if numbers else object)[indices]
