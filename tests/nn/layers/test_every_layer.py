"""What every kind of layer must do.

Each file in layer_cases/ defines `CASES`, a dict of cases by name. A case is a dict of:

    layer        the spec
    inputs       for each of its inputs, a sample's shape, which stands for random numbers; or an
                 array of 4 rows that is given as it is, such as tokens or a mask
    reference    `(params, *inputs) -> output` in PyTorch, on 64-bit tensors; `params` is nested
                 as the layer's own
    in_training  the same for a training batch, if that differs and is not random
    counted      samples x steps, true at the steps that count in the loss, if some do not

Random inputs first go through a dense layer, whose gradient shows that by the layer's input.
"""

import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from dalang.base.random import Generator
from dalang.builtins.specs import LayerSpec
from dalang.interp.binding.parameters import accepts
from dalang.interp.values.types import to_value
from dalang.nn import files
from dalang.nn.backend import runtime
from dalang.nn.backend.trees import join, leaves, map_leaves
from dalang.nn.inputs.codec import to_batch
from dalang.nn.inputs.samples import read
from dalang.nn.layers import LAYERS, Dense, Mode
from dalang.nn.layers.core.wiring import Node
from dalang.nn.model.model import Input, build
from dalang.nn.model.network import Network
from dalang.nn.online import one_sample
from dalang.nn.predict import prediction
from dalang.nn.train import custom_loops
from dalang.nn.train.configuring import configure
from dalang.nn.train.step import Step
from dalang.nn.train.training import Plan, fit

pytestmark = pytest.mark.usefixtures("quick_compilation")

ROWS = 4
CASES = {
    f"{path.stem}-{name}": case
    for path in sorted(Path(__file__).with_name("layer_cases").glob("*.py"))
    for name, case in runpy.run_path(str(path))["CASES"].items()
}


class Trial:
    """A model around a case's layer, with data, and weights that are all unlike their first."""

    def __init__(self, layer, inputs, reference, in_training=None, counted=None):
        self.layer, self.reference, self.in_training = layer, reference, in_training or reference
        self.counted = slice(None) if counted is None else np.asarray(counted)
        random = np.random.default_rng(0)
        self.X, nodes, self.sources = {}, [], []
        for index, given in enumerate(inputs):
            if isinstance(given, tuple):
                self.sources.append(len(inputs) + len(nodes))
                nodes.append(Node(Dense(given[-1], given[-1]), (index,)))
                given = random.normal(size=(ROWS, *given))
            else:
                self.sources.append(index)
            self.X[f"x{index}"] = np.asarray(given, float)
        nodes.append(Node(layer, tuple(self.sources)))
        network = Network(tuple(nodes), tuple(self.X), (len(inputs) + len(nodes) - 1,), ("",))
        model = build("graph", network, Generator(1))
        model = replace(model, inputs=tuple(Input(x.shape[1:]) for x in self.X.values()))
        moved = map_leaves(lambda w: w + 0.2 * random.normal(size=w.shape), model.params)
        self.model = configure(model.with_params(moved), lr=0.01)
        self.Y = random.normal(size=(ROWS, *network.out_shapes([p.shape for p in model.inputs])[0]))

    def row(self, index):
        return {name: x[index] for name, x in self.X.items()}

    def in_torch(self, reference):
        """The output, and the gradient of its mean squared error as one vector."""
        params = map_leaves(lambda w: torch.tensor(w).double().requires_grad_(), self.model.params)
        values = [torch.tensor(x) for x in self.X.values()]
        for dense, (_, (source,)) in zip(params[:-1], self.model.network.nodes, strict=False):
            values.append(values[source] @ dense["w"] + dense["b"])
        out = reference(params[-1], *(values[source] for source in self.sources))
        assert out.shape == self.Y.shape
        ((out - torch.tensor(self.Y)) ** 2)[self.counted].mean().backward()
        return out.detach().numpy(), join(np, [w.grad.numpy() for w in leaves(params)])


@pytest.fixture(scope="module", params=CASES)
def trial(request):
    return Trial(**CASES[request.param])


def assert_close(found, expected):
    assert np.shape(found) == np.shape(expected)
    assert np.allclose(found, expected, rtol=2e-4, atol=2e-5), np.abs(found - expected).max()


def test_every_kind_has_a_case():
    apart = {"mixture", "detector"}  # see test_stream_parts.py and test_anomaly_parts.py
    assert {case["layer"].kind for case in CASES.values()} == set(LAYERS) - apart


def test_the_output_is_pytorchs(trial):
    assert_close(prediction.predict(trial.model, trial.X), trial.in_torch(trial.reference)[0])


def test_the_gradient_is_pytorchs(trial):
    if trial.layer.is_random:  # PyTorch draws other numbers, so compare with the draws turned off
        model, samples = read(trial.model, trial.X, trial.Y)
        step, batch = Step.of(model), to_batch(model, samples)
        runtime.start()
        import jax

        slopes = jax.grad(lambda params, batch: step.loss(params, model.state, Mode(), batch)[0])
        found = join(np, jax.jit(slopes)(model.params, batch))
    else:
        found = custom_loops.backward(trial.model, trial.X, trial.Y).grads
    assert_close(found, trial.in_torch(trial.in_training)[1])


def test_the_gradient_agrees_with_finite_differences(trial):
    assert custom_loops.check_model(trial.model, trial.X, trial.Y, 1e-6).ok


def test_one_sample_gives_its_row_of_a_batch(trial):
    for index, row in enumerate(prediction.predict(trial.model, trial.X)):
        found = one_sample.predict_one(trial.model, trial.row(index))
        assert_close(found, row.item() if row.size == 1 else row)


def test_learn_one_is_fit_with_batches_of_one(trial):
    fitted = fit(trial.model, trial.X, trial.Y, Plan(epochs=1, batch_size=1, shuffle=False))
    model = trial.model
    for index in range(ROWS):
        model = one_sample.learn_one(model, trial.row(index), trial.Y[index])
    assert not np.allclose(model.state.weights, trial.model.state.weights)
    assert_close(*(join(np, (m.state.weights, m.state.stats)) for m in (model, fitted)))


def test_a_saved_model_predicts_and_learns_on_the_same(trial, tmp_path):
    model = one_sample.learn_one(trial.model, trial.row(0), trial.Y[0])
    files.save_model(model, tmp_path / "model")
    functions = {layer.f.name: layer.f for layer in trial.layer.walk() if layer.kind == "custom"}
    loaded = files.load_model(tmp_path / "model", functions)
    assert loaded.network == model.network
    assert np.array_equal(*(prediction.predict(m, trial.X) for m in (model, loaded)))
    later = (one_sample.learn_one(m, trial.row(1), trial.Y[1]).state for m in (model, loaded))
    assert np.array_equal(*(join(np, (state.weights, state.stats)) for state in later))


def test_its_record_gives_the_layer_back(trial):
    assert accepts(LayerSpec).convert(to_value(trial.layer)) == trial.layer
