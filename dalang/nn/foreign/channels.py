"""Undoing PyTorch's channels-first order where a picture or a sequence meets a vector.

Flattened there, it lists one channel after another, and here one place after another. The dense
layer on the other side makes up for that, by the order of its rows or columns.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.nn.foreign.unfolding import Leaf
from dalang.nn.layers import (
    Activate,
    Attention,
    AvgPool,
    BatchNorm,
    Concat,
    Conv1d,
    Conv2d,
    ConvTranspose2d,
    CrossAttention,
    Dense,
    Dropout,
    Embedding,
    Flatten,
    GlobalPool,
    LayerNorm,
    MaxPool,
    Positional,
    PReLU,
    Reshape,
)
from dalang.nn.layers.sequence.recurrent import Recurrent

_CHANNELS_FIRST = Conv1d | Conv2d | ConvTranspose2d | MaxPool | AvgPool | BatchNorm
_CHANNELS_LAST = Dense | Embedding | Positional | Recurrent | Attention | CrossAttention | LayerNorm
"""Any other layer leaves a sequence's channels where they are."""
_BY_FEATURE = Activate | Dropout | BatchNorm | LayerNorm | PReLU

Order = NDArray[np.intp]
"""For each value of a vector, its place in PyTorch's."""


def reorder(leaves: Sequence[Leaf]) -> None:
    """Alters the arrays, which hold PyTorch's values."""
    for index, leaf in enumerate(leaves):
        if not isinstance(leaf.layer, Flatten | Reshape):
            continue
        (source,) = leaf.sources
        before = _order(leaf, leaves[source], _is_first(leaf, _as_written(leaves, source)))
        after = _order(leaf, leaf, _is_first(leaf, _as_read(leaves, index)))
        if np.array_equal(before, after):
            continue
        if len(leaf.shape) == 1:
            _forwards(leaves, index, before, leaf)
        elif len(leaves[source].shape) == 1:
            _backwards(leaves, source, after, leaf)
        else:
            raise _cannot(leaf, leaf)


def _order(reshaping: Leaf, leaf: Leaf, channels_first: bool) -> Order:
    if None in leaf.shape:
        raise DalangError(
            f"the order of the values in {reshaping.title} depends on the size of a sample",
            "give one as `example`, such as example = zeros(28, 28, 1)",
        )
    shape = [size or 1 for size in leaf.shape]
    return np.arange(math.prod(shape)).reshape(shape[-1] if channels_first else 1, -1).T.ravel()


def _readers(leaves: Sequence[Leaf], index: int) -> list[int]:
    return [reader for reader, leaf in enumerate(leaves) if index in leaf.sources]


def _as_written(leaves: Sequence[Leaf], index: int) -> set[bool]:
    """Whether PyTorch has this value's channels first, by each layer that settles it."""
    leaf = leaves[index]
    if len(leaf.shape) != 2 or isinstance(leaf.layer, Reshape):
        return _as_read(leaves, index)
    if isinstance(leaf.layer, _CHANNELS_FIRST | _CHANNELS_LAST):
        return {isinstance(leaf.layer, _CHANNELS_FIRST)}
    return {x for source in leaf.sources for x in _as_written(leaves, source)}


def _as_read(leaves: Sequence[Leaf], index: int) -> set[bool]:
    """The same, by the layers after it."""
    if (axes := len(leaves[index].shape)) != 2:
        return {axes == 3}
    found: set[bool] = set()
    for reader in _readers(leaves, index):
        if isinstance(layer := leaves[reader].layer, _CHANNELS_FIRST | GlobalPool | _CHANNELS_LAST):
            found.add(not isinstance(layer, _CHANNELS_LAST))
        elif len(leaves[reader].shape) == 2:
            found |= _as_read(leaves, reader)
    return found


def _is_first(reshaping: Leaf, found: set[bool]) -> bool:
    if len(found) > 1:
        raise DalangError(
            f"some layers next to {reshaping.title} have their channels first in PyTorch, and "
            "some last, so the order of its values is unknown",
            "give each branch a flatten_layer or reshape_layer of its own, in both networks",
        )
    return any(found)


def _forwards(leaves: Sequence[Leaf], index: int, order: Order, cause: Leaf) -> None:
    for reader in _readers(leaves, index):
        leaf = leaves[reader]
        if isinstance(leaf.layer, Dense):
            leaf.arrays["w"][:] = leaf.arrays["w"][order]
        elif isinstance(leaf.layer, _BY_FEATURE):
            _permute(leaf, order)
            _forwards(leaves, reader, order, cause)
        elif isinstance(leaf.layer, Concat):
            parts, start = [], 0
            for source in leaf.sources:
                own = order if source == index else _order(cause, leaves[source], False)
                parts.append(start + own)
                start += len(own)
            _forwards(leaves, reader, np.concatenate(parts), cause)
        else:
            raise _cannot(cause, leaf)


def _backwards(leaves: Sequence[Leaf], index: int, order: Order, cause: Leaf) -> None:
    leaf = leaves[index]
    if len(_readers(leaves, index)) > 1 or not isinstance(leaf.layer, Dense | _BY_FEATURE):
        raise _cannot(cause, leaf)
    _permute(leaf, order)
    if not isinstance(leaf.layer, Dense):
        _backwards(leaves, leaf.sources[0], order, cause)


def _permute(leaf: Leaf, order: Order) -> None:
    for array in leaf.arrays.values():
        if np.ndim(array):
            array[:] = array[..., order]


def _cannot(cause: Leaf, obstacle: Leaf) -> DalangError:
    return DalangError(
        f"PyTorch has the values of {cause.title} with their channels first, "
        f"and that cannot be undone at {obstacle.title}",
        "a flattened picture must lead to a dense layer, and a reshaped vector come from one; "
        "at either end of the model, leave that layer out, and use the pictures as they are",
    )
