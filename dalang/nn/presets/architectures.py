"""Ready-made models, which only assemble layers."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from dalang.base.errors import DalangError
from dalang.base.random import Generator
from dalang.nn.layers import Dense, Dropout, Layer
from dalang.nn.model.labels import Label
from dalang.nn.model.model import Input, Model, Output, build
from dalang.nn.model.network import chain
from dalang.nn.optim import optimizers
from dalang.nn.optim.optimizers import Optimizer
from dalang.nn.train.configuring import configure


def classifier(
    kind: str,
    layers: Sequence[Layer],
    classes: int | Sequence[Label],
    generator: Generator,
    *,
    scale: bool = True,
    loss: str = "cross_entropy",
    shape: Sequence[int] = (),
    optimizer: Optimizer | None = None,
) -> Model:
    """A chain that ends in logits. `classes` is their number, or their labels."""
    model = configure(regressor(kind, layers, generator, scale=scale), optimizer=optimizer)
    inputs = (Input(tuple(shape)),) if shape else model.inputs
    return replace(with_classes(model, classes, loss), inputs=inputs)


def with_classes(
    model: Model, classes: int | Sequence[Label], loss: str = "cross_entropy"
) -> Model:
    labels = (None,) * classes if isinstance(classes, int) else tuple(classes)
    if len(labels) < 2:
        raise DalangError(f"a classifier needs at least 2 classes, not {len(labels)}")
    if not isinstance(classes, int):
        if len(set(labels)) < len(labels):
            raise DalangError("`classes` lists a label twice", "unique(y) gives each label once")
        if len({isinstance(label, str) for label in labels}) > 1:
            raise DalangError("`classes` mixes strings and numbers")
    return replace(configure(model, loss=loss), outputs=(Output(loss, labels),))


def class_count(classes: int | Sequence[Label]) -> int:
    return classes if isinstance(classes, int) else len(classes)


def regressor(
    kind: str, layers: Sequence[Layer], generator: Generator, scale: bool = True
) -> Model:
    model = build(kind, chain(layers), generator, scale=scale)
    return configure(model, optimizer=optimizers.DEFAULT)


def mlp_layers(in_dim: int, hidden: Sequence[int], out_dim: int, dropout: float = 0) -> list[Layer]:
    widths = [in_dim, *hidden]
    layers: list[Layer] = []
    for before, after in pairwise(widths):
        layers.append(Dense(before, after, "relu"))
        if dropout:
            layers.append(Dropout(dropout))
    return [*layers, Dense(widths[-1], out_dim)]
