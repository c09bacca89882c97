"""Convolution and pooling beside PyTorch, over many sizes, strides and paddings."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from dalang.base.random import Generator
from dalang.nn.backend import runtime
from dalang.nn.layers import AvgPool, Conv1d, Conv2d, ConvTranspose2d, MaxPool, Misfit, Mode

pytestmark = pytest.mark.usefixtures("quick_compilation")

quick = settings(max_examples=12, derandomize=True, deadline=None, database=None)
seeds = st.integers(0, 999)
channels = st.sampled_from([1, 3, 5, 18])


def pairs(most):
    return st.tuples(st.integers(1, most), st.integers(1, most))


@pytest.fixture(scope="module")
def jax():
    runtime.start()
    import jax

    return jax


def compare(jax, layer, x, reference):
    """The shape, the output and every gradient, as the CPU and as a GPU would compute them."""
    random = np.random.default_rng(0)
    params = {k: random.normal(size=v.shape) for k, v in layer.init_params(Generator(1)).items()}
    theirs = [torch.tensor(a, requires_grad=True) for a in (x, *params.values())]
    try:
        expected = reference(theirs[0].movedim(-1, 1), *theirs[1:]).movedim(1, -1)
    except RuntimeError:  # the window is larger than the input
        with pytest.raises(Misfit):
            layer.out_shape(x.shape[1:])
        assume(False)
    assert layer.out_shape(x.shape[1:]) == expected.shape[1:]
    upstream = random.normal(size=expected.shape)
    expected.backward(torch.tensor(upstream))

    def ours(x, *arrays):
        return layer.apply(dict(zip(params, arrays, strict=True)), {}, Mode(), x)[0]

    for backend in ("cpu", "gpu") if params else ("cpu",):

        def both_ways(upstream, *arrays):
            out, back = jax.vjp(ours, *arrays)
            return out, *back(upstream)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(jax, "default_backend", lambda backend=backend: backend)
            found = jax.jit(both_ways)(upstream, x, *params.values())
        for mine, peer in zip(found, (expected.detach(), *(a.grad for a in theirs)), strict=True):
            np.testing.assert_allclose(mine, peer.numpy(), rtol=1e-4, atol=1e-4)


def batch(seed, *shape):
    return np.random.default_rng(seed).normal(size=(2, *shape))


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@quick
@given(seeds, pairs(9), channels, channels, pairs(4), pairs(3), pairs(2), st.booleans())
@example(0, (9, 8), 8, 9, (3, 3), (2, 2), (1, 1), True)  # these two go by patches
@example(0, (9, 11), 8, 9, (2, 3), (3, 2), (2, 1), False)
def test_conv2d(jax, seed, lengths, before, after, kernel, stride, dilation, padded):
    padding = "same" if padded else "valid"

    def reference(x, w, b):  # PyTorch takes "same" only with a stride of 1
        every = F.conv2d(
            x, w.permute(3, 2, 0, 1).contiguous(), b, padding=padding, dilation=dilation
        )
        return every[..., :: stride[0], :: stride[1]]

    layer = Conv2d(before, after, kernel, stride, padding, dilation)
    compare(jax, layer, batch(seed, *lengths, before), reference)


@quick
@given(seeds, st.integers(1, 12), channels, channels, pairs(4), st.integers(1, 3), st.booleans())
def test_conv1d(jax, seed, steps, before, after, window, stride, causal):
    kernel, dilation = window

    def reference(x, w, b):
        x = F.pad(x, (causal * dilation * (kernel - 1), 0))
        return F.conv1d(x, w.permute(2, 1, 0).contiguous(), b, stride, dilation=dilation)

    layer = Conv1d(before, after, kernel, stride, "causal" if causal else "valid", dilation)
    compare(jax, layer, batch(seed, steps, before), reference)


@quick
@given(seeds, pairs(5), channels, channels, pairs(5), pairs(3))
@example(0, (3, 4), 9, 8, (4, 3), (2, 2))
def test_conv_transpose2d(jax, seed, lengths, before, after, kernel, stride):
    def reference(x, w, b):
        whole = F.conv_transpose2d(x, w.permute(2, 3, 0, 1).contiguous(), stride=stride)
        whole = F.pad(whole, (0, stride[1], 0, stride[0]))
        for axis, n, k, s in zip((2, 3), lengths, kernel, stride, strict=True):
            whole = whole.narrow(axis, max(0, -((s - k) // 2)), n * s)
        return whole + b[:, None, None]

    layer = ConvTranspose2d(before, after, kernel, stride)
    compare(jax, layer, batch(seed, *lengths, before), reference)


@quick
@given(seeds, pairs(9), pairs(3), st.none() | pairs(3))
@pytest.mark.parametrize(("layer", "peer"), [(MaxPool, F.max_pool2d), (AvgPool, F.avg_pool2d)])
def test_pooling_with_many_ties(jax, layer, peer, seed, lengths, size, stride):
    x = batch(seed, *lengths, 2).round()
    compare(jax, layer(size, stride or size), x, lambda x: peer(x, size, stride))


@pytest.mark.parametrize(("layer", "peer"), [(MaxPool, F.max_pool2d), (AvgPool, F.avg_pool2d)])
def test_pooling_with_padding(jax, layer, peer):
    x = batch(0, 7, 6, 2) - 3  # zeros around it would be the largest
    compare(jax, layer(3, 2, "same"), x, lambda x: peer(x, 3, 2, 1))


@pytest.mark.parametrize(
    ("before", "after", "groups", "kernel", "stride", "dilation"),
    [(3, 3, 3, 3, 2, 1), (2, 4, 2, 3, 1, 2), (48, 12, 6, 3, 2, 1), (2, 2, 2, 9, 1, 1)],
)
def test_groups(jax, before, after, groups, kernel, stride, dilation):
    def reference(x, w, b):
        w = w.permute(3, 2, 0, 1).contiguous()
        return F.conv2d(x, w, b, stride, dilation * (kernel // 2), dilation, groups)

    layer = Conv2d(before, after, kernel, stride, dilation=dilation, groups=groups)
    compare(jax, layer, batch(0, 4, 5, before), reference)


@pytest.mark.parametrize("stride", [2, 3])
def test_max_pooling_of_sequences(jax, stride):
    x = batch(0, 11, 2).round()
    compare(jax, MaxPool(3, stride), x, lambda x: F.max_pool1d(x, 3, stride))


@pytest.mark.parametrize(("layer", "peer"), [(MaxPool, F.max_pool2d), (AvgPool, F.avg_pool2d)])
def test_pooling_in_large_windows(jax, layer, peer):
    compare(jax, layer((6, 5), 4), batch(0, 15, 11, 2).round(), lambda x: peer(x, (6, 5), 4))


@pytest.mark.parametrize("size", [3, 40])
def test_max_pooling_hides_no_nan(jax, size):
    x = jax.numpy.where(np.eye(size, dtype=bool), np.nan, 1.0)[..., None]
    assert np.isnan(MaxPool(size, size).apply({}, {}, Mode(), x)[0]).all()


@pytest.mark.parametrize(
    "layer", [Conv2d(32, 32, 3, padding="valid"), ConvTranspose2d(32, 32, 4, stride=2)]
)
def test_first_weights_keep_the_variance(jax, layer):
    x = jax.numpy.asarray(batch(0, 24, 24, 32))
    params = jax.tree.map(jax.numpy.asarray, layer.init_params(Generator(1)))
    assert float(layer.apply(params, {}, Mode(), x)[0].var()) == pytest.approx(1, abs=0.1)
