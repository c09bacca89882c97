"""Models, each with data of any size that it can learn from."""

import itertools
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


def dense(*sizes: int) -> Problem:
    first, *hidden, last = sizes
    maker = "mlp_regressor" if last == 1 else "mlp_classifier"
    code = f"{maker}({first}, {hidden}, {last}, seed = 1)"
    return Problem("-".join(map(str, sizes)), code, rows, (first, last))


SMALL, WIDE = dense(64, 64, 10), dense(784, 256, 128, 10)
CNN = Problem(
    "conv 16, pool, conv 32, pool, dense",
    "cnn_classifier([28, 28, 1], [16, 32], 10, seed = 1).compile(adam())",
    _pictures,
    (28,),
)
RESNET = Problem(
    "ResNet 16, 32",
    "resnet_classifier([16, 16, 1], [16, 32], 10, seed = 1).compile(adam())",
    _pictures,
    (16,),
)
COLOUR_CNN = Problem(
    "colour, conv 32, 64, 128",
    "cnn_classifier([32, 32, 3], [32, 64, 128], 10, seed = 1).compile(adam())",
    _pictures,
    (32, 3),
)
COLOUR_RESNET = Problem(
    "colour, ResNet 32, 64, 128",
    "resnet_classifier([32, 32, 3], [32, 64, 128], 10, seed = 1).compile(adam())",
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


def _resnet_18() -> str:
    """With 10 classes. Pooling has no padding here, so its window is 2, not 3."""

    def normalised(before: int, after: int, kernel: int, stride: int) -> str:
        return f"conv2d_layer({before}, {after}, {kernel}, {stride}), batch_norm_layer({after})"

    relu = 'activation_layer("relu")'
    layers = [normalised(3, 64, 7, 2), relu, "maxpool_layer(2)"]
    for before, after in itertools.pairwise([64, 64, 64, 128, 128, 256, 256, 512, 512]):
        branch = normalised(before, after, 3, after // before), relu, normalised(after, after, 3, 1)
        shortcut = f"({normalised(before, after, 1, 2)})" if after > before else "none"
        layers += [f"residual_layer(({', '.join(branch)}), {shortcut})", relu]
    return _chain(*layers, "global_pool_layer()", width=512)


RESNET_18 = Problem("ResNet-18", _resnet_18(), _pictures, (112, 3))


def design_of(net: Any) -> dict[str, Any]:
    """A model's layers and weights as plain data, from which a peer builds the same network."""
    layers, params = value_of("(net.layers, net.params)", net=net)
    return {"layers": layers, "params": params}
