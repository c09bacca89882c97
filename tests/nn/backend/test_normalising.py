"""Batch normalisation's quick form beside PyTorch's in 64 bits."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from dalang.nn.backend import runtime
from dalang.nn.backend.normalising import batch_normalised

pytestmark = pytest.mark.usefixtures("quick_compilation")


def test_a_far_mean_and_unlike_first_rows_cost_no_digits():
    runtime.start()
    import jax

    random = np.random.default_rng(0)
    x, upstream = random.normal(size=(2, 64, 3)).astype("float32")
    x[:, 0] += 1e6
    x[:8, 1] += 1e3
    gain, bias = random.normal(size=(2, 3)).astype("float32")

    def both_ways(*arrays):
        (out, mean, var), back = jax.vjp(lambda *given: batch_normalised(1e-5, *given), *arrays)
        return out, mean, var, *back((upstream, 0 * mean, 0 * var))

    theirs = [torch.tensor(a, dtype=torch.float64, requires_grad=True) for a in (x, gain, bias)]
    out = F.batch_norm(theirs[0], None, None, *theirs[1:], training=True)
    out.backward(torch.tensor(upstream))
    wide = x.astype("float64")
    expected = out.detach(), wide.mean(axis=0), wide.var(axis=0), *(a.grad for a in theirs)
    for mine, peer in zip(jax.jit(both_ways)(x, gain, bias), expected, strict=True):
        np.testing.assert_allclose(mine, peer, rtol=2e-5, atol=2e-5)


def test_a_large_constant_has_no_negative_variance():
    runtime.start()
    import jax

    x = np.tile(np.random.default_rng(1).random(200, "float32") * 1e10, (100, 1))
    normalised = jax.jit(
        lambda x: batch_normalised(1e-5, x, x[0] * 0 + 1, x[0] * 0),
        compiler_options={"xla_backend_optimization_level": 2},  # which merges two roundings
    )
    out, _, var = normalised(x)
    assert var.min() >= 0
    assert np.isfinite(out).all()
