"""Updates against PyTorch, from the same weights."""

import numpy as np
import pytest
import torch

from dalang.base.random import Generator
from dalang.nn.layers import Dense
from dalang.nn.model.model import build
from dalang.nn.model.network import chain
from dalang.nn.online import one_sample
from dalang.nn.optim.optimizers import optimizer
from dalang.nn.train.configuring import configure
from dalang.nn.train.training import Plan, fit

pytestmark = pytest.mark.usefixtures("quick_compilation")

F = torch.nn.functional
RANDOM = np.random.default_rng(0)
X, Y = RANDOM.normal(size=(22, 4)), RANDOM.normal(size=(22, 3))
LABELS = np.arange(22) % 3
TARGETS = {
    "mse": (Y, F.mse_loss),
    "mae": (Y, F.l1_loss),
    "huber": (Y, F.huber_loss),
    "cross_entropy": (LABELS, F.cross_entropy),
    "binary_cross_entropy": ((Y > 0) * 1.0, F.binary_cross_entropy_with_logits),
}
OPTIMIZERS = {
    "sgd": (optimizer("sgd", 0.1), lambda p: torch.optim.SGD(p, 0.1)),
    "nesterov": (
        optimizer("sgd", 0.05, momentum=0.9, nesterov=True),
        lambda p: torch.optim.SGD(p, 0.05, momentum=0.9, nesterov=True),
    ),
    "adam": (optimizer("adam", 0.01), lambda p: torch.optim.Adam(p, 0.01)),
}


def start(rule="sgd", **settings):
    model = build("net", chain([Dense(4, 5, "relu"), Dense(5, 3)]), Generator(1))
    return configure(model, optimizer=OPTIMIZERS[rule][0], **settings)


def train_in_torch(model, rule, loss, y, epochs, batch_size, l1=0, l2=0, clip_norm=None):
    w1, b1, w2, b2 = weights = [
        torch.tensor(layer[name], dtype=torch.float64, requires_grad=True)
        for layer in model.params
        for name in "wb"
    ]
    stepper, history = OPTIMIZERS[rule][1](weights), np.zeros(epochs)
    batches = [torch.tensor(data).split(batch_size) for data in (X, y)]
    for epoch in range(epochs):
        for x, target in zip(*batches, strict=True):
            stepper.zero_grad()
            value = loss(torch.relu(x @ w1 + b1) @ w2 + b2, target)
            (value + sum(l1 * w.abs().sum() + l2 * (w**2).sum() for w in (w1, w2))).backward()
            if clip_norm:
                torch.nn.utils.clip_grad_norm_(weights, clip_norm)
            stepper.step()
            history[epoch] += value.item() * len(x) / len(X)
    return [w.detach().numpy() for w in weights], history


def assert_agrees(model, weights, history=None):
    ours = [layer[name] for layer in model.params for name in "wb"]
    for mine, theirs in zip(ours, weights, strict=True):
        np.testing.assert_allclose(mine, theirs, atol=2e-5)
    if history is not None:
        np.testing.assert_allclose(model.history.loss, history, rtol=2e-5)


@pytest.mark.parametrize("rule", OPTIMIZERS)
@pytest.mark.parametrize(("epochs", "batch_size"), [(1, 22), (5, 8)], ids=["one step", "uneven"])
def test_fit_follows_pytorch(rule, epochs, batch_size):
    model = start(rule)
    trained = fit(model, X, Y, Plan(epochs, batch_size, shuffle=False))
    assert_agrees(trained, *train_in_torch(model, rule, F.mse_loss, Y, epochs, batch_size))


@pytest.mark.parametrize("loss", TARGETS)
def test_each_loss_follows_pytorch(loss):
    y, theirs = TARGETS[loss]
    model = start(loss=loss)
    trained = fit(model, X, y, Plan(3, 8, shuffle=False))
    assert_agrees(trained, *train_in_torch(model, "sgd", theirs, y, 3, 8))


@pytest.mark.parametrize("rule", ["sgd", "adam"])
@pytest.mark.parametrize("loss", ["mse", "cross_entropy"])
def test_learn_one_follows_pytorch(rule, loss):
    y, theirs = TARGETS[loss]
    model = learner = start(rule, loss=loss)
    for x, target in zip(X, y, strict=True):
        learner = one_sample.learn_one(learner, x, target)
    assert_agrees(learner, train_in_torch(model, rule, theirs, y, 1, 1)[0])
    assert learner.steps == 22


def test_penalties_spare_biases_and_come_before_clipping():
    settings = {"l1": 0.02, "l2": 0.05, "clip_norm": 0.5}
    model = start(**settings)
    trained = fit(model, X, Y, Plan(4, 8, shuffle=False))
    assert_agrees(trained, *train_in_torch(model, "sgd", F.mse_loss, Y, 4, 8, **settings))


def test_class_weights_scale_each_rows_loss():
    weights = [0.5, 1.0, 4.0]

    def weighted(out, y):
        return F.cross_entropy(out, y, torch.tensor(weights).double(), reduction="none").mean()

    model = start(loss="cross_entropy")
    trained = fit(model, X, LABELS, Plan(3, 8, shuffle=False, class_weight=weights))
    assert_agrees(trained, *train_in_torch(model, "sgd", weighted, LABELS, 3, 8))


def test_a_loss_function_sees_a_short_batch_without_padding():
    class RootOfSum:
        name = "root_of_sum"

        def calls_builtin(self, name):
            return False

        def __call__(self, y, out):
            return ((y - out) ** 2).sum() ** 0.5

    model = start(loss=RootOfSum())
    trained = fit(model, X, Y, Plan(3, 8, shuffle=False))
    assert_agrees(trained, *train_in_torch(model, "sgd", RootOfSum(), Y, 3, 8))
