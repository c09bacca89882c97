"""Winograd's convolution beside PyTorch's in 64 bits."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from dalang.nn.backend import convolving, runtime
from dalang.nn.backend.convolving import Geometry, convolve

pytestmark = pytest.mark.usefixtures("quick_compilation")

SAME, VALID, ONES = ((1, 1), (1, 1)), ((0, 0), (0, 0)), (1, 1)


@pytest.fixture(scope="module")
def jax():
    runtime.start()
    import jax

    return jax


def expected(geometry, x, w, upstream):
    x, w = (torch.tensor(a, dtype=torch.float64, requires_grad=True) for a in (x, w))
    padded = F.pad(x.movedim(-1, 1), (*geometry.padding[1], *geometry.padding[0]))
    out = F.conv2d(padded, w.permute(3, 2, 0, 1).contiguous()).movedim(1, -1)
    out.backward(torch.tensor(upstream))
    return out.detach().numpy(), x.grad.numpy(), w.grad.numpy()


def check(jax, shape, kernel, geometry):
    """The output and both gradients. Gives the program's text."""
    random = np.random.default_rng(0)
    x, w = random.normal(size=(*shape, 8)), random.normal(size=(*kernel, 8, 9))

    def ours(x, w):
        return convolve(x, w, geometry)

    def both_ways(x, w, upstream):
        out, back = jax.vjp(ours, x, w)
        return out, *back(upstream)

    upstream = random.normal(size=jax.eval_shape(ours, x, w).shape)
    program = jax.jit(both_ways).lower(x, w, upstream).compile()
    found = program(x, w, upstream)
    for mine, peer in zip(found, expected(geometry, x, w, upstream), strict=True):
        np.testing.assert_allclose(mine, peer, rtol=0, atol=3e-5 * peer.std())
    assert " convolution(" not in program.as_text()
    return program.as_text()


@pytest.mark.parametrize(
    ("shape", "kernel", "padding"),
    [
        ((8, 13, 10), (3, 3), SAME),
        ((8, 4, 4), (3, 3), SAME),  # tiles of 2
        ((8, 12, 21), (5, 2), VALID),
        ((8, 9, 9), (7, 4), ((3, 3), (1, 2))),
    ],
)
def test_it_agrees_with_a_plain_convolution(jax, monkeypatch, shape, kernel, padding):
    monkeypatch.setattr(convolving, "_MUCH_WORK", 0)
    check(jax, shape, kernel, Geometry(ONES, padding, ONES, ONES))


def test_many_pictures_take_turns(jax):
    assert " while(" in check(jax, (12, 40, 40), (3, 3), Geometry(ONES, SAME, ONES, ONES))


def test_a_picture_that_is_not_finite_spoils_no_other(jax):
    x = np.ones((8, 48, 48, 8), np.float32)
    x[0] = np.nan
    geometry = Geometry(ONES, VALID, ONES, ONES)
    out = jax.jit(lambda x: convolve(x, jax.numpy.ones((3, 3, 8, 8)), geometry))(x)
    assert np.isnan(out[0]).all()
    np.testing.assert_allclose(out[1:], 72, rtol=1e-5)


def test_a_host_may_split_the_batch_over_an_explicit_axis(jax):
    mesh = jax.make_mesh((2,), ("rows",), axis_types=(jax.sharding.AxisType.Explicit,))
    x = jax.device_put(np.ones((8, 48, 48, 8), np.float32), jax.NamedSharding(mesh, jax.P("rows")))
    geometry = Geometry(ONES, VALID, ONES, ONES)
    out = jax.jit(lambda x: convolve(x, jax.numpy.ones((3, 3, 8, 8)), geometry))(x)
    np.testing.assert_allclose(out, 72, rtol=1e-5)
