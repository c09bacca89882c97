"""Activations, losses and first weights."""

import jax
import numpy as np
import pytest
import torch

from dalang.base.random import Generator
from dalang.nn.functions.activations import ACTIVATIONS
from dalang.nn.functions.initializers import first_weights
from dalang.nn.functions.losses import binary_cross_entropies, cross_entropies

F = torch.nn.functional
ORACLES = {
    "none": lambda x: x,
    "exp": lambda x: x.clamp(-40, 40).exp(),
    "gelu": lambda x: F.gelu(x, approximate="tanh"),
    "softmax": lambda x: F.softmax(x, dim=-1),
}
POINTS = np.array([[-1000, -30, -2, -0.3, 0], [0, 0.3, 2, 30, 1000], [-1, 0, 0.5, 1, 2]], float)


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activations_and_their_slopes_match_pytorch(name):
    x = torch.tensor(POINTS, requires_grad=True)
    expected = (ORACLES.get(name) or getattr(F, name))(x)
    mixer = np.arange(5.0)
    (expected * torch.tensor(mixer)).sum().backward()
    function = ACTIVATIONS[name]
    np.testing.assert_allclose(function(POINTS), expected.detach(), atol=1e-9)
    slopes = jax.jit(jax.grad(lambda x: (function(x) * mixer).sum()))(POINTS)
    np.testing.assert_allclose(slopes, x.grad, atol=1e-5)


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activations_have_finite_slopes_far_out_and_keep_nan(name):
    far = np.array([-1e30, 1e30], np.float32)
    assert np.isfinite(jax.jit(jax.grad(lambda x: ACTIVATIONS[name](x).sum()))(far)).all()
    assert np.isnan(ACTIVATIONS[name](np.array([np.nan]))).all()


@pytest.mark.parametrize(
    ("ours", "theirs", "y"),
    [
        (cross_entropies, F.cross_entropy, np.array([0, 1, 3])),
        (binary_cross_entropies, F.binary_cross_entropy_with_logits, np.eye(3, 5)[::-1].copy()),
    ],
)
def test_cross_entropies_are_right_at_huge_logits(ours, theirs, y):
    logits = torch.tensor(POINTS, requires_grad=True)
    expected = theirs(logits, torch.tensor(y), reduction="none")
    expected.sum().backward()
    np.testing.assert_allclose(ours(y, POINTS), expected.detach(), atol=1e-9)
    slopes = jax.jit(jax.grad(lambda z: ours(y, z).sum()))(POINTS)
    np.testing.assert_allclose(slopes, logits.grad, atol=1e-6)


def test_a_tiny_binary_loss_survives_32_bits():
    loss = binary_cross_entropies(np.float32([1]), np.float32([20]))
    np.testing.assert_allclose(loss, np.exp(-20), rtol=1e-5)


@pytest.mark.parametrize(
    ("activation", "init", "variance"),
    [
        ("relu", None, 2 / 200),
        ("gelu", None, 2 / 200),
        ("tanh", None, 1 / 200),
        ("relu", "xavier", 1 / 200),
        ("none", "glorot_uniform", 2 / 500),
    ],
)
def test_first_weights_have_the_variance_of_their_method(activation, init, variance):
    assert first_weights(Generator(1), 200, 300, activation, init).var() == pytest.approx(
        variance, rel=0.02
    )


@pytest.mark.parametrize("shape", [(6, 4), (4, 6)])
def test_orthogonal_weights(shape):
    w = first_weights(Generator(1), *shape, "none", "orthogonal")
    assert w.shape == shape
    np.testing.assert_allclose(np.linalg.svd(w, compute_uv=False), 1)
