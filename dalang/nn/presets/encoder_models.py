"""Ready-made models that pass their input through a code."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from dalang.base.random import Generator
from dalang.nn.layers import Conv2d, ConvTranspose2d, Dense, Flatten, Layer, Pca, Repeat, Reshape
from dalang.nn.layers.sequence.recurrent import CELLS
from dalang.nn.layers.sequence.relative import Absolute, Relative
from dalang.nn.model.model import Input, Model, build
from dalang.nn.model.network import chain
from dalang.nn.presets.architectures import regressor
from dalang.nn.presets.sequence_models import recurrent_layers
from dalang.nn.train.configuring import configure

_ACTIVATION = "gelu"
Halves = tuple[list[Layer], list[Layer]]


def incremental_pca(components: int, forget: float) -> Model:
    network = replace(chain([Pca(None, components, forget, "both")]), code=1, rebuilds=True)
    return replace(build("incremental_pca", network, Generator(0)), scaling="centred")


def autoencoder(
    shape: Sequence[int], hidden: Sequence[int], code_dim: int, generator: Generator, scale: bool
) -> Model:
    halves = _convolutional if len(shape) == 3 else _dense
    model = _coded("autoencoder", halves(shape, hidden, code_dim), generator, scale)
    network = replace(model.network, rebuilds=True)
    return replace(model, network=network, inputs=(Input(tuple(shape)),))


def forecaster(
    in_dim: int, hidden: Sequence[int], horizon: int, generator: Generator, cell: str, scale: bool
) -> Model:
    width = hidden[-1]
    last = Dense(width, in_dim, init="zeros")  # so that it starts as the naive forecast
    decoder: list[Layer] = [Repeat(horizon), CELLS[cell](width, width, True), last]
    if in_dim == 1:  # the targets that `windows` cuts from a Vector have no axis for channels
        decoder.append(Flatten())
    encoder = recurrent_layers(cell, in_dim, hidden, sequences=False)
    halves: Halves = [Relative(tuple(encoder), in_dim)], [Absolute(tuple(decoder), in_dim)]
    model = _coded("forecaster", halves, generator, scale)
    # A rare jump cannot sway the median, and the penalty draws mere noise back to no change.
    model = configure(model, loss="mae", l2=0.0003)
    return model.with_state(target_scales=model.state.input_scales)


def _coded(kind: str, halves: Halves, generator: Generator, scale: bool) -> Model:
    model = regressor(kind, [*halves[0], *halves[1]], generator, scale=scale)
    return replace(model, network=replace(model.network, code=len(halves[0])))


def _dense(shape: Sequence[int], hidden: Sequence[int], code_dim: int) -> Halves:
    def through(widths: Sequence[int]) -> list[Layer]:
        *inner, last = pairwise(widths)
        return [*(Dense(*pair, _ACTIVATION) for pair in inner), Dense(*last)]

    widths = [math.prod(shape), *hidden, code_dim]
    encoder, decoder = through(widths), through(widths[::-1])
    if len(shape) == 1:
        return encoder, decoder
    return [Flatten(), *encoder], [*decoder, Reshape(tuple(shape))]


def _convolutional(shape: Sequence[int], hidden: Sequence[int], code_dim: int) -> Halves:
    """Each stage halves the image, and its mirror doubles it."""
    height, width, channels = shape
    encoder: list[Layer] = []
    decoder: list[Layer] = []
    activation = "none"
    for out in hidden:
        encoder.append(Conv2d(channels, out, 3, 2, activation=_ACTIVATION))
        mirror: list[Layer] = [ConvTranspose2d(out, channels, 4, 2, activation)]
        if height % 2 or width % 2:  # doubling has made a row or column too many
            trim = (1 + height % 2, 1 + width % 2)
            mirror = [
                ConvTranspose2d(out, out, 4, 2, _ACTIVATION),
                Conv2d(out, channels, trim, padding="valid", activation=activation),
            ]
        decoder = mirror + decoder
        height, width, channels, activation = -(-height // 2), -(-width // 2), out, _ACTIVATION
    size = height * width * channels
    start = [Dense(code_dim, size, activation), Reshape((height, width, channels))]
    return [*encoder, Flatten(), Dense(size, code_dim)], start + decoder
