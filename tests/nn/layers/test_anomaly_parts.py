"""The parts of a detector, each against NumPy."""

import jax
import jax.numpy as jnp
import numpy as np

from dalang.nn.backend.trees import map_leaves
from dalang.nn.layers.anomaly.relations import Relations
from dalang.nn.layers.anomaly.stretches import Stretches, stretch_of
from dalang.nn.layers.anomaly.tails import Kind, Tails
from dalang.nn.layers.stream.memory import GAP
from dalang.nn.layers.stream.units import Units


def arrays(tree):
    return map_leaves(lambda x: jnp.asarray(x, "float32"), tree)


def test_a_tail_is_fitted_to_the_highest_peaks():
    kind, peaks = Kind(64, 8, 1.0, 100), np.random.default_rng(0).exponential(2, (3, 64))
    tails = Tails.blank(kind, 3)._replace(peaks=peaks, blocks=np.full(3, 100))
    fitted = jax.jit(lambda x: x.after_block(kind, np.False_))(arrays(tails))
    top = np.sort(peaks)[:, -9:]
    np.testing.assert_allclose(fitted.threshold, top[:, 0], rtol=1e-6)
    np.testing.assert_allclose(fitted.slope, ((top - top[:, :1]).sum(1) + 8) / 16, rtol=1e-5)


def test_a_residual_is_that_of_the_regression_on_the_channels_that_are_there():
    random = np.random.default_rng(0)
    C = np.corrcoef(random.normal(size=(4, 4)) @ random.normal(size=(4, 50)))
    units = Units(np.zeros(4), np.ones(4), np.ones(4))
    relations = arrays(Relations(*units[:2], C, units, np.linalg.inv(C)))
    x = np.array([1, -2, 0.5, GAP])
    weights = np.linalg.solve(C[1:3, 1:3], C[1:3, 0])
    standard = (x[0] - weights @ x[1:3]) / np.sqrt(1 - weights @ C[1:3, 0])
    found = jax.jit(Relations.residuals)(relations, arrays(x))[0]
    np.testing.assert_allclose(found, standard / np.sqrt(np.linalg.inv(C)[0, 0]), rtol=1e-3)


def test_the_distance_is_that_of_the_nearest_stretch_of_means():
    *past, now = np.random.default_rng(0).normal(size=(21, 32))
    kept = np.array(Stretches.blank(1).kept)
    kept[:-1, 0, :20] = stretch_of(np.array(past)).T
    stretches = Stretches.blank(1)._replace(kept=kept)
    found = jax.jit(Stretches.distances)(*arrays((stretches, stretch_of(now[None]), np.ones(1))))

    def smoothed(x):
        return np.concatenate([np.full(len(p), p.mean()) for p in np.split(x, [1, 2, 4, 8, 16])])

    apart = np.array([smoothed(each - now) for each in past])
    expected = [np.linalg.norm(apart[:, :length], axis=1).min() for length in (1, 16, 32)]
    np.testing.assert_allclose(found[:, 0], expected, rtol=1e-4)
