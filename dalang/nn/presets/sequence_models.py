"""Ready-made models of sequences, which only assemble layers."""

from collections.abc import Sequence
from itertools import pairwise

from dalang.base.random import Generator
from dalang.nn.layers import Dense, GlobalPool, Layer, LayerNorm, Positional, Transformer
from dalang.nn.layers.sequence.recurrent import CELLS
from dalang.nn.model.labels import Label
from dalang.nn.model.model import Model
from dalang.nn.presets.architectures import class_count, classifier, regressor

_LONGEST = 100_000  # steps; attention over so many outgrows memory first


def rnn_classifier(
    in_dim: int,
    hidden: Sequence[int],
    classes: int | Sequence[Label],
    generator: Generator,
    *,
    cell: str = "lstm",
    scale: bool = True,
) -> Model:
    """It judges by the mean state, so that early steps need not survive until the last."""
    layers = [
        *recurrent_layers(cell, in_dim, hidden, sequences=True),
        GlobalPool("mean"),
        Dense(hidden[-1], class_count(classes)),
    ]
    return classifier("rnn_classifier", layers, classes, generator, scale=scale)


def rnn_regressor(
    in_dim: int,
    hidden: Sequence[int],
    out_dim: int,
    generator: Generator,
    *,
    cell: str = "lstm",
    scale: bool = True,
) -> Model:
    """It predicts from the last state, since the latest steps tell most about what follows."""
    layers = [*recurrent_layers(cell, in_dim, hidden, sequences=False), Dense(hidden[-1], out_dim)]
    return regressor("rnn_regressor", layers, generator, scale=scale)


def transformer_classifier(
    input_shape: tuple[int, int],
    dim: int,
    classes: int | Sequence[Label],
    generator: Generator,
    *,
    heads: int = 4,
    depth: int = 2,
    dropout: float = 0.0,
    scale: bool = True,
) -> Model:
    """Its positions are fixed waves, which go on past the length that it was trained on."""
    steps, channels = input_shape
    layers = [
        Dense(channels, dim),
        Positional(max(steps, _LONGEST), dim, learned=False),
        *[Transformer(dim, heads, 4 * dim, dropout)] * depth,
        LayerNorm(dim),
        GlobalPool("mean"),
        Dense(dim, class_count(classes)),
    ]
    return classifier("transformer_classifier", layers, classes, generator, scale=scale)


def recurrent_layers(
    cell: str, in_dim: int, hidden: Sequence[int], *, sequences: bool
) -> list[Layer]:
    """A stack in which every layer hands on all its steps, and the last one does if asked."""
    pairs = enumerate(pairwise([in_dim, *hidden]), start=1)
    return [CELLS[cell](*sizes, sequences or number < len(hidden)) for number, sizes in pairs]
