"""Handing `where` to JAX so that its untaken side has no part in a gradient."""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

VALUES_ONLY = ContextVar("dalang_values_only", default=False)


@contextlib.contextmanager
def values_only() -> Iterator[None]:
    """Leave `where` as it is in a model's functions, for a trace that is not differentiated."""
    outside = VALUES_ONLY.set(True)
    try:
        yield
    finally:
        VALUES_ONLY.reset(outside)


def choose(condition: Any, a: Any, b: Any) -> Any:
    """`where` for traced arrays, as an operation that `without_untaken` knows by its name."""
    return _with_jax().marked_where(condition, a, b)


def without_untaken(function: Callable[[], Any]) -> Any:
    """What `function` gives, with a gradient that no untaken side of a `where` has a part in."""
    return _with_jax().without_untaken(function)


def without_gradient(traced: Any) -> Any:
    return _with_jax().stop_gradient(traced)


def _with_jax() -> Any:
    """The language's one way to JAX, which is loaded only once something is traced."""
    from dalang.interp.tracing import untaken

    return untaken
