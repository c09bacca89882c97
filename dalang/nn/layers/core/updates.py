"""The part that a few layers take in an update, however deeply they are nested.

A layer opts in by having the method, and the layers around it need not know.
"""

from collections.abc import Callable
from typing import Any, Protocol, runtime_checkable

import jax
import jax.numpy as jnp

from dalang.nn.layers.core.base import Layer, Mode, Tree
from dalang.nn.layers.core.composite import Container


@runtime_checkable
class TracksGradient(Protocol):
    def track_gradient(self, stats: Tree, grads: Tree) -> Tree:
        """Its statistics once they have also seen the gradient of its parameters."""


@runtime_checkable
class Skippable(Protocol):
    def was_skipped(self, stats: Tree) -> jax.Array:
        """Whether the latest batch left it unused, so that nothing in it may move."""


@runtime_checkable
class ChecksCheaply(Protocol):
    def gradient_to_check(self, grads: Tree) -> Tree:
        """A small part of its gradient, which is finite only if all of it is."""


@runtime_checkable
class SelfTaught(Protocol):
    """A whole model in one layer, which sees its targets and has a loss of its own."""

    def study(self, params: Tree, stats: Tree, mode: Mode, lesson: Any) -> tuple[jax.Array, Tree]:
        """The loss whose gradient it is to follow, and its statistics after the lesson."""


@runtime_checkable
class Sparse(Protocol):
    def l1_strengths(self) -> dict[str, float]:
        """By name, the parameters whose sizes training is to minimise too, and how hard."""


def l1_strengths(layer: Layer, params: Tree) -> Tree:
    """For each parameter, the strength of its layer's own penalty on it; 0 for most."""
    strengths = _inside(layer, l1_strengths, params) or jax.tree.map(lambda _: 0.0, params)
    return strengths | (layer.l1_strengths() if isinstance(layer, Sparse) else {})


def stats_after_gradient(layer: Layer, stats: Tree, grads: Tree) -> Tree:
    after = {**stats, **_inside(layer, stats_after_gradient, stats, grads)}
    if isinstance(layer, TracksGradient) and jax.tree.leaves(grads):  # a frozen one has none
        after = layer.track_gradient(after, grads)
    if isinstance(layer, Skippable):
        after = jax.tree.map(lambda *both: jnp.where(layer.was_skipped(stats), *both), stats, after)
    return after


def skipped_params(layer: Layer, params: Tree, stats: Tree) -> Tree:
    """For each parameter, whether the latest batch left it unused; False if none ever does."""
    flags = _inside(layer, skipped_params, params, stats) or jax.tree.map(lambda _: False, params)
    if isinstance(layer, Skippable):
        flags = jax.tree.map(lambda inner: layer.was_skipped(stats) | inner, flags)
    return flags


def gradient_to_check(layer: Layer, grads: Tree) -> Tree:
    """Enough of a gradient to tell whether all of it is finite."""
    if isinstance(layer, ChecksCheaply):
        return layer.gradient_to_check(grads)
    return _inside(layer, gradient_to_check, grads) or grads


def _inside(layer: Layer, function: Callable[..., Tree], *trees: Tree) -> Tree:
    """`function` of each layer that learns inside this one, nested as its arrays are."""
    if not (isinstance(layer, Container) and layer.trainable):
        return {}
    parts = zip(layer.inner, *map(layer.spread, trees), strict=True)
    return layer.nested([function(*part) for part in parts])
