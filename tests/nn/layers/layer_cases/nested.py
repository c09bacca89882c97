"""Gates, principal components, and models as layers."""

import numpy as np
import torch

from dalang.base.random import Generator
from dalang.nn.layers import Absolute, Dense, Flatten, Gate, Pca, Relative, Reshape
from dalang.nn.model.model_layer import ModelLayer, copy_of
from dalang.nn.presets.architectures import mlp_layers, regressor
from dalang.nn.train.training import Plan, fit

X = np.random.default_rng(0).normal(size=(20, 3)) * [1, 2, 3] + [0, 1, 2]
Y = X[:, :2] + 1
INNER = fit(regressor("mlp", mlp_layers(3, [], 2), Generator(1)), X, Y, Plan(epochs=1))
SIGNAL = np.array([[3, 4], [0.1, 0.1], [-4, 0], [1, 2]])


def gated(p, signal, payload):
    (dense,) = p["layers"]
    return (payload @ dense["w"] + dense["b"]).tanh() * (signal.square().mean(1) > 4)[:, None]


def inner(dense, x):
    standard = (x - torch.tensor(X.mean(0))) / torch.tensor(X.std(0))
    return (standard @ dense["w"] + dense["b"]) * torch.tensor(Y.std(0)) + torch.tensor(Y.mean(0))


def relative(p, x):
    level = x[:, -1]
    spread = (x - level[:, None]).abs().mean(1)
    shown = ((x - level[:, None]) / spread[:, None]).flatten(1)
    return torch.cat([shown @ p["layers"][1]["w"] + p["layers"][1]["b"], level, spread], 1)


def absolute(p, x):
    code, level, spread = x.split([3, 2, 2], 1)
    out = (code @ p["layers"][0]["w"] + p["layers"][0]["b"]).reshape(-1, 3, 2)
    return level[:, None] + spread[:, None] * out


FROZEN = {name: torch.tensor(w).double() for name, w in INNER.params[0].items()}

CASES = {
    "gate": {
        "layer": Gate((Dense(3, 2, "tanh"),), 2.0),
        "inputs": [SIGNAL, (3,)],
        "reference": gated,
    },
    "frozen": {
        "layer": ModelLayer(copy_of(INNER)),
        "inputs": [(3,)],
        "reference": lambda p, x: inner(FROZEN, x),
    },
    "trainable": {
        "layer": ModelLayer(copy_of(INNER), trainable=True),
        "inputs": [(3,)],
        "reference": lambda p, x: inner(p["layers"][0], x),
    },
    "relative": {
        "layer": Relative((Flatten(), Dense(6, 3)), 2),
        "inputs": [(3, 2)],
        "reference": relative,
    },
    "absolute": {
        "layer": Absolute((Dense(3, 6), Reshape((3, 2))), 2),
        "inputs": [(7,)],
        "reference": absolute,
    },
    # Until it has seen samples it has no components; test_pca.py checks what it learns.
    "pca": {"layer": Pca((2, 2), 2), "inputs": [(2, 2)], "reference": lambda p, x: 0 * x[:, 0]},
}
