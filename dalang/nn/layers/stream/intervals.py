"""Adaptive conformal intervals (Gibbs and Candès 2021), for all levels at once.

An interval reaches a factor times the row's likely error to each side. Each level's factor grows at
a miss and shrinks at a hit, so its share of hits tends to the level whatever the stream does.
"""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

LOWEST, HIGHEST = 0.05, 0.999
_LOG_ODDS = np.linspace(np.log(LOWEST / (1 - LOWEST)), np.log(HIGHEST / (1 - HIGHEST)), 32)
_MISSES = (1 / (1 + np.exp(_LOG_ODDS))).astype(np.float32)
_RATES = (0.02 / np.sqrt(_MISSES * (1 - _MISSES))).astype(np.float32)
_REACH = 8.0  # of a factor's logarithm, so that a long run of exact hits is soon undone


def first_factors() -> Any:
    """As logarithms. They are right for errors from a Laplace distribution."""
    return np.log(-np.log(_MISSES))


def factors_after(factors: Array, error: Array, likely_error: Array) -> Array:
    missed = error > jnp.exp(factors) * likely_error
    step = _RATES * (missed - _MISSES) * (likely_error > 0)
    return jnp.clip(factors + step, -_REACH, _REACH)


def factor_at(factors: NDArray[np.float32], level: float) -> float:
    """Sorted, they give intervals that nest."""
    return float(np.exp(np.interp(np.log(level / (1 - level)), _LOG_ODDS, np.sort(factors))))
