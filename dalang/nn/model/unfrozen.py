"""The weights that learn. Gradients, penalties and the optimizer's state are of these alone."""

import functools
from collections.abc import Sequence
from typing import Any

import jax

from dalang.nn.backend.arrays import Tensor, library
from dalang.nn.backend.trees import Layout, leaves, map_leaves
from dalang.nn.layers import Layer, Tree
from dalang.nn.layers.core.base import Place
from dalang.nn.layers.core.places import replaced


class Unfrozen:
    def __init__(self, layers: Sequence[Layer], whole: Layout, frozen: frozenset[Place]) -> None:
        self._frozen, self._layers, self._slots = frozen, layers, whole.slots()
        self.layout = whole
        """Splits a vector of these weights. A frozen parameter is None there."""
        self._learns = [True] * len(self._slots)
        if frozen:
            own = self.params(whole.slot_tree())
            self.layout, learning = Layout(own), set(leaves(own))
            self._learns = [slot in learning for slot in self._slots]

    def params(self, every: list[Tree]) -> list[Tree]:
        """The parameters, with None in the place of each that is frozen."""
        if not self._frozen:
            return every
        return replaced(self._layers, every, map_leaves(lambda _: None, every), self._frozen)

    def among(self, every: list[Tree], own: list[Tree]) -> list[Tree]:
        """The reverse of `params`."""
        return replaced(self._layers, own, every, self._frozen) if self._frozen else own

    def chosen(self, each: Sequence[Any]) -> list[Any]:
        """Of an item for each parameter, those for the ones that learn."""
        return [item for item, learns in zip(each, self._learns, strict=True) if learns]

    def taken(self, weights: Tensor) -> Tensor:
        if not self._frozen:
            return weights
        return library(weights).concatenate([weights[a:b] for a, b in self._runs] or [weights[:0]])

    def put(self, weights: Tensor, own: Tensor) -> Tensor:
        """The reverse of `taken`, inside a program."""
        if not self._frozen:
            return own
        for start, stop in self._runs:
            weights = jax.lax.dynamic_update_slice(weights, own[: stop - start], (start,))
            own = own[stop - start :]
        return weights

    @functools.cached_property
    def _runs(self) -> list[tuple[int, int]]:
        """Where each unbroken stretch of these weights starts and stops."""
        runs: list[tuple[int, int]] = []
        for slot in self.chosen(self._slots):
            start = runs.pop()[0] if runs and runs[-1][1] == slot.start else slot.start
            runs.append((start, slot.stop))
        return runs
