"""A Model as a pure function and its parameters, for a program that uses JAX itself."""

import functools
import numbers
from collections.abc import Callable, Mapping
from typing import Any

import jax
import numpy as np

from dalang.host.binding import own_border
from dalang.interp.interpreter import running
from dalang.nn.backend import runtime
from dalang.nn.backend.trees import map_leaves
from dalang.nn.model.model import Model
from dalang.nn.predict import pure
from dalang.tasks.traced_rows import Reader


def of(model: Model, proba: bool) -> tuple[Callable[[Any, Any], Any], dict[str, Any]]:
    forward = _forward(Reader.of(model), pure.function_of(model, proba=proba))
    return forward, map_leaves(np.array, pure.arrays_of(model))


@functools.lru_cache(maxsize=64)  # `jax.jit` knows a function by its identity
def _forward(reader: Reader | None, function: Callable[..., Any]) -> Callable[[Any, Any], Any]:
    program = runtime.jit(function)

    def forward(params: Any, X: Any) -> Any:
        with running(own_border().context):
            if not isinstance(X, Mapping):
                X = _array(X)
            else:
                X = {name: _cell(x) if reader else _array(x) for name, x in X.items()}
            return program(params, reader(X) if reader else X)

    return forward


def _array(plain: Any) -> jax.Array:
    return jax.numpy.asarray(plain, float)


def _cell(plain: Any) -> Any:
    """A plain value stays one, since it may be a category, a date or a gap."""
    if isinstance(plain, str | bool | None):
        return plain
    return float(plain) if isinstance(plain, numbers.Real) else _array(plain)
