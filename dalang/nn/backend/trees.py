"""Nested arrays as one vector. A step on one vector is several times faster than on many."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import jax

from dalang.nn.backend.arrays import Tensor

leaves = jax.tree.leaves


def map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    """As `jax.tree.map`, but dicts keep their order, which scripts see in `net.params`."""
    if isinstance(tree, dict):
        mapped = {name: map_leaves(function, tree[name]) for name in sorted(tree)}
        return {name: mapped[name] for name in tree}
    if isinstance(tree, list | tuple):
        branches = [map_leaves(function, branch) for branch in tree]
        return getattr(type(tree), "_make", type(tree))(branches)
    return None if tree is None else function(tree)


@dataclass(frozen=True)
class Slot:
    start: int
    stop: int
    shape: tuple[int, ...]
    dtype: Any


@dataclass(init=False, repr=False, unsafe_hash=True)
class Layout:
    """Where each array of a tree lies in a vector. It holds no data, and can be a cache key."""

    _key: str

    def __init__(self, tree: Any, alignment: int = 1) -> None:
        self.size = 0

        def place(leaf: Tensor) -> Slot:
            start = self.size + -self.size % alignment
            self.size = start + math.prod(leaf.shape)
            return Slot(start, self.size, leaf.shape, leaf.dtype)

        self._slots = map_leaves(place, tree)
        self._key = repr(self._slots)

    def slots(self) -> list[Slot]:
        return leaves(self._slots)

    def slot_tree(self) -> Any:
        return map_leaves(lambda slot: slot, self._slots)

    def split(self, vector: Tensor) -> Any:
        """The tree, as views of the vector."""
        return map_leaves(lambda s: vector[s.start : s.stop].reshape(s.shape), self._slots)

    def arrange(self, parts: Iterable[Tensor]) -> Any:
        """The tree, from one vector for each of its slots."""
        remaining = iter(parts)
        return map_leaves(lambda slot: next(remaining).reshape(slot.shape), self._slots)

    def split_bits(self, vector: Tensor) -> Any:
        """The tree, from a vector of the bits of arrays of several 32-bit types."""
        return map_leaves(
            lambda s: vector[s.start : s.stop].view(s.dtype).reshape(s.shape), self._slots
        )


def join(xp: Any, tree: Any) -> Any:
    """A tree's arrays, end to end. `xp` is `numpy` or `jax.numpy`."""
    return xp.concatenate([leaf.reshape(-1) for leaf in leaves(tree)] or [xp.zeros(0, "float32")])
