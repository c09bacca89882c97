"""Models, each with data of any size that it can learn from."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.harness import value_of

Floats = NDArray[np.float64]
_CLASSES = 10


def rows(count: int, width: int, outputs: int = _CLASSES) -> tuple[Floats, Floats]:
    """Standard normal rows. A linear function of each is its target, or picks its label."""
    random = np.random.default_rng(0)
    weights = random.normal(size=(width, outputs)) / math.sqrt(width)
    scores = (X := random.normal(size=(count, width))) @ weights
    return X, scores[:, 0] if outputs == 1 else scores.argmax(axis=1).astype(float)


def _pictures(count: int, side: int, colours: int = 1) -> tuple[Floats, Floats]:
    """Each class's own faint pattern, under standard normal noise."""
    random = np.random.default_rng(0)
    patterns = random.normal(size=(_CLASSES, side // 4, side // 4, colours))
    patterns = patterns.repeat(4, 1).repeat(4, 2)
    y = random.integers(_CLASSES, size=count)
    return 0.2 * patterns[y] + random.normal(size=(count, side, side, colours)), y.astype(float)


def _sequences(count: int, steps: int, channels: int) -> tuple[Floats, Floats]:
    """Each class's own faint level in every channel, under standard normal noise."""
    random = np.random.default_rng(0)
    levels = random.normal(size=(_CLASSES, 1, channels)) / math.sqrt(channels)
    y = random.integers(_CLASSES, size=count)
    return 0.5 * levels[y] + random.normal(size=(count, steps, channels)), y.astype(float)


def _own_targets(count: int, width: int) -> tuple[Floats, Floats]:
    """Standard rows that a few factors explain."""
    random = np.random.default_rng(0)
    mixing = random.normal(size=(width // 4, width))
    X = random.normal(size=(count, len(mixing))) @ (mixing / np.linalg.norm(mixing, axis=0))
    return X, X


def _waves(count: int, steps: int, channels: int, horizon: int) -> tuple[Floats, Floats]:
    """Standard sine waves of any phase, and how they go on."""
    phases = np.random.default_rng(0).uniform(0, 2 * np.pi, (count, 1, channels))
    waves = math.sqrt(2) * np.sin(phases + np.arange(steps + horizon)[:, None] / 4)
    return waves[:, :steps].copy(), waves[:, steps:].copy()


class Problem(NamedTuple):
    name: str
    model: str
    """Code that gives the untrained model."""
    draw: Callable[..., tuple[Floats, Floats]]
    sample: tuple[int, ...]
    """What `draw` takes after the count."""

    def given(self, count: int) -> dict[str, Any]:
        X, y = self.draw(count, *self.sample)
        return {"net": value_of(self.model), "X": X, "y": y}


def _chain(*layers: str, width: int = 64) -> str:
    listed = ", ".join([*layers, f"dense_layer({width}, {_CLASSES})"])
    return f'sequential(({listed}), seed = 1).compile(loss = "cross_entropy")'


def dense(*sizes: int, scale: bool = True) -> Problem:
    first, *hidden, last = sizes
    maker = "mlp_regressor" if last == 1 else "mlp_classifier"
    code = f"{maker}({first}, {hidden}, {last}, seed = 1, scale = {str(scale).lower()})"
    return Problem("-".join(map(str, sizes)), code, rows, (first, last))


SMALL, WIDE = dense(64, 64, 10), dense(784, 256, 128, 10)
CNN = Problem(
    "conv 16, pool, conv 32, pool, dense",
    "cnn_classifier([28, 28, 1], [16, 32], 10, seed = 1)",
    _pictures,
    (28,),
)
RESNET = Problem(
    "ResNet 16, 32", "resnet_classifier([16, 16, 1], [16, 32], 10, seed = 1)", _pictures, (16,)
)
COLOUR_CNN = Problem(
    "colour, conv 32, 64, 128",
    "cnn_classifier([32, 32, 3], [32, 64, 128], 10, seed = 1)",
    _pictures,
    (32, 3),
)
COLOUR_RESNET = Problem(
    "colour, ResNet 32, 64, 128",
    "resnet_classifier([32, 32, 3], [32, 64, 128], 10, seed = 1)",
    _pictures,
    (32, 3),
)
LSTM = Problem("LSTM 64", _chain("lstm_layer(8, 64)"), _sequences, (50, 8))
GRU = Problem("GRU 64", _chain("gru_layer(8, 64)"), _sequences, (50, 8))
TRANSFORMER = Problem(
    "2 blocks, 4 heads, hidden 256",
    _chain(*["transformer_layer(64, 4, hidden = 256)"] * 2, "global_pool_layer()"),
    _sequences,
    (64, 64),
)
BATCH_NORM = Problem(
    "64-128-10 with batch normalisation",
    _chain("dense_layer(64, 128)", "batch_norm_layer(128)", 'activation_layer("relu")', width=128),
    rows,
    (64,),
)
AUTOENCODER = Problem(
    "autoencoder 64-64-8", "autoencoder([64], [64], 8, seed = 1)", _own_targets, (64,)
)
FORECASTER = Problem(
    "forecaster 64, 7 steps ahead", "forecaster(8, 64, 7, seed = 1)", _waves, (30, 8, 7)
)
CUSTOM = Problem(
    "a custom gated layer of 64",
    _chain(
        "custom_layer((x, p) => tanh(x * p.w) .* sigmoid(x * p.v), "
        "{w = randn(64, 64, seed = 1) / 8, v = randn(64, 64) / 8})"
    ),
    rows,
    (64,),
)


def design_of(net: Any) -> dict[str, Any]:
    """A model's layers and weights as plain data, from which a peer builds the same network."""
    layers, params = value_of("(net.layers, net.params)", net=net)
    plain = [{name: x for name, x in layer.items() if not callable(x)} for layer in layers]
    return {"layers": plain, "params": params}
