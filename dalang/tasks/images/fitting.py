"""A classifier of pictures: logistic regression on the features of a frozen network."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.random import Generator
from dalang.nn.inputs.samples import Data
from dalang.nn.layers import BatchNorm, Dense
from dalang.nn.layers.normalisation import EPSILON, MEMORY
from dalang.nn.model import cutting, freezing
from dalang.nn.model.model import Model, Output, Restraints
from dalang.nn.optim.optimizers import DEFAULT
from dalang.nn.optim.schedules import CosineDecay
from dalang.nn.predict.prediction import predict
from dalang.nn.presets.architectures import classifier
from dalang.nn.train import training
from dalang.nn.train.configuring import configure
from dalang.tasks.images import picture_layer_of, prepared
from dalang.tasks.settings import settings_of

KIND = "fit_images"

_CHUNK = 32  # pictures that are in memory at a time
_PRIOR = 0.3  # the variance of a weight before any picture; scikit-learn calls it C
_UPDATES, _FEWEST_EPOCHS, _BATCH = 2000, 20, 64
_FIRST_RATE = 0.01
_LATER_RATE = 3e-4  # for `learn_one` and for fine-tuning, which are to keep what has been learned


def fit_images(
    backbone: Model,
    paths: Sequence[Path],
    labels: NDArray[np.str_],
    generator: Generator,
    report: Callable[[float], None],
) -> Model:
    if len(backbone.outputs) > 1:
        raise DalangError("a backbone must have one output", "`cut` it at a layer")
    if backbone.outputs[0].classes and len(backbone.layers) > 1:
        backbone = cutting.cut(backbone, -2)
    # The head will read the last layer, and not a target's own units.
    backbone = replace(backbone.with_state(target_scales=(None,)), outputs=(Output(),))
    features = _features(backbone, paths, report)
    return _with_head(backbone, features, labels, np.unique(labels).tolist(), generator)


def is_as_made(model: Model, plan: training.Plan) -> bool:
    """Whether it is from `fit_images`, and nothing has asked for it to be trained another way."""
    if model.kind != KIND or model.fitted_with or plan.sample_weight is not None:
        return False
    made, (output,) = _finished(model), model.outputs
    return (
        (model.frozen, model.optimizer, model.restraints)
        == (made.frozen, made.optimizer, made.restraints)
        and output.loss == "cross_entropy"
        and settings_of(plan) == settings_of(training.Plan())
    )


def retrained(model: Model, pictures: Data, labels: Any, generator: Generator) -> Model:
    """What `fit_images` makes of these pictures alone, with the same backbone and classes."""
    backbone, classes = cutting.cut(model, -3), model.classes[0] or ()
    features = np.asarray(predict(backbone, pictures))
    return _with_head(backbone, features, labels, list(map(str, classes)), generator)


def _with_head(
    backbone: Model,
    features: NDArray[np.float64],
    labels: NDArray[np.str_],
    classes: list[str],
    generator: Generator,
) -> Model:
    # A feature that hardly varies among a few pictures must not be magnified without bound.
    mean, var = features.mean(axis=0), features.var(axis=0)
    spread = np.sqrt((var + var.mean()) / 2 + EPSILON)
    head = _head((features - mean) / spread, labels, classes, generator)
    model = cutting.extended(backbone, [BatchNorm(len(mean)), *head.layers], generator)
    standardising = {"gain": np.sqrt(var + EPSILON) / spread, "bias": np.zeros(len(mean))}
    *stats, blank, last = model.state.stats
    measured = {"mean": mean, "var": var, "count": np.array(MEMORY)}
    stats += [blank | {name: x.astype(np.float32) for name, x in measured.items()}, last]
    model = model.with_params([*backbone.params, standardising, *head.params])
    model = replace(
        model.with_state(stats=tuple(stats), target_scales=(None,)),
        kind=KIND,
        outputs=head.outputs,
        steps=head.steps,
        history=head.history,
    )
    return _finished(model)


def _finished(model: Model) -> Model:
    model = freezing.unfreeze(freezing.freeze(replace(model, restraints=Restraints())), [-1])
    return configure(model, optimizer=DEFAULT, lr=_LATER_RATE)


def _features(
    backbone: Model, paths: Sequence[Path], report: Callable[[float], None]
) -> NDArray[np.float64]:
    if (first := picture_layer_of(backbone)) is None:
        raise DalangError(
            "a backbone must start with a picture_layer, which says how to prepare its pictures",
            "`pretrained` gives such a model",
        )
    if len(backbone.network.out_shapes([first.shape])[0]) != 1:
        raise DalangError(
            "a backbone must give one Vector of features for each picture",
            "`cut` it at a layer that does, such as a global_pool_layer",
        )
    parts: list[NDArray[np.float64]] = []
    for start in range(0, len(paths), _CHUNK):
        found = predict(backbone, prepared(first, paths[start : start + _CHUNK]))
        parts += found.values() if isinstance(found, dict) else [found]
        report(min(1, (start + _CHUNK) / len(paths)))
    return np.concatenate(parts)


def _head(
    features: NDArray[np.float64],
    labels: NDArray[np.str_],
    classes: list[str],
    generator: Generator,
) -> Model:
    """Logistic regression with an L2 penalty, on standardised features."""
    count, width = features.shape
    layers = [Dense(width, len(classes), init="zeros")]
    head = classifier(KIND, layers, classes, generator, scale=False)
    head = configure(head, lr=CosineDecay(_FIRST_RATE), l2=1 / (2 * _PRIOR * count))
    epochs = max(_FEWEST_EPOCHS, _UPDATES // math.ceil(count / _BATCH))
    return training.fit(head, features, labels, training.Plan(epochs, _BATCH))
