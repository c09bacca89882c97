"""A function gives the same with its products of weights made ahead."""

import importlib

import numpy as np

from dalang.nn.backend import hoisting

jax = importlib.import_module("jax")  # after `dalang.nn`, which tunes it


def test_only_products_of_weights_alone_are_made_ahead_and_then_used():
    a, b, x = np.random.default_rng(0).normal(size=(3, 2, 2)).astype(np.float32)
    function = jax.jit(lambda w, x: [x @ (2 * w[0] @ w[1]) + jax.numpy.exp(w[0])])
    (made,) = hoisting.products(function, (a, b), jax.ShapeDtypeStruct(x.shape, x.dtype))
    assert np.allclose(made, 2 * a @ b, atol=1e-5)
    (found,) = hoisting.reusing([made + 1], function, (a, b), x)
    assert np.allclose(found, x @ (2 * a @ b + 1) + np.exp(a), atol=1e-5)
