"""Types for code that takes both NumPy's arrays and JAX's. Code for JAX alone says `jax.Array`."""

from collections.abc import Callable
from typing import Any, Protocol, TypeAlias, TypeVar, cast

import jax
import numpy as np
from numpy.typing import NDArray

Tensor: TypeAlias = jax.Array | NDArray[Any]
Either = TypeVar("Either", jax.Array, NDArray[np.floating])
"""For a function that gives the kind of array that it is given."""
Same = TypeVar("Same", bound=Tensor)
"""As `Either`, where the caller too may not know which kind it has."""

_Made = TypeVar("_Made", covariant=True)


class Library(Protocol[_Made]):
    def __getattr__(self, name: str) -> Callable[..., _Made]: ...


def library(x: Same) -> Library[Same]:
    """`numpy` or `jax.numpy`, whichever suits this array."""
    return cast("Library[Same]", x.__array_namespace__())
