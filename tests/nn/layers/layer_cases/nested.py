"""Gates, principal components, and models as layers."""

import numpy as np
import torch

from dalang.base.random import Generator
from dalang.nn.layers import Dense, Gate, Pca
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
    # Until it has seen samples it has no components; test_pca.py checks what it learns.
    "pca": {"layer": Pca((2, 2), 2), "inputs": [(2, 2)], "reference": lambda p, x: 0 * x[:, 0]},
}
