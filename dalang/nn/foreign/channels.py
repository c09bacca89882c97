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
    Add,
    AvgPool,
    BatchNorm,
    Concat,
    Conv1d,
    Conv2d,
    ConvTranspose2d,
    Dense,
    Dropout,
    Flatten,
    GlobalPool,
    LayerNorm,
    MaxPool,
    PReLU,
    Reshape,
)

_CHANNELS_FIRST = Conv1d | Conv2d | ConvTranspose2d | MaxPool | AvgPool | BatchNorm | PReLU
_BY_FEATURE = Activate | Dropout | BatchNorm | LayerNorm | PReLU

Order = NDArray[np.intp]
"""For each value of a vector, its place in PyTorch's."""


def reorder(leaves: Sequence[Leaf]) -> None:
    """Alters the arrays, which hold PyTorch's values."""
    for index, leaf in enumerate(leaves):
        if not isinstance(leaf.layer, Flatten | Reshape):
            continue
        (source,) = leaf.sources
        if not leaves[source].place and len(leaf.shape) > 1:
            continue  # the caller lays the input out
        before = _order(leaf, leaves[source], _comes_first(leaves, source))
        after = _order(leaf, leaf, _is_read_first(leaves, index))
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


def _comes_first(leaves: Sequence[Leaf], index: int) -> bool:
    """Whether PyTorch has this value's channels first, as it has a picture's."""
    leaf = leaves[index]
    if isinstance(leaf.layer, _CHANNELS_FIRST):
        return len(leaf.shape) > 1
    if isinstance(leaf.layer, Reshape):
        return _is_read_first(leaves, index)
    if isinstance(leaf.layer, Activate | Dropout | Add | Concat):
        return _comes_first(leaves, leaf.sources[0])
    return len(leaf.shape) == 3


def _is_read_first(leaves: Sequence[Leaf], index: int) -> bool:
    return len(shape := leaves[index].shape) == 3 or any(
        _is_read_first(leaves, reader)
        if isinstance(leaves[reader].layer, Activate | Dropout | Add | Concat)
        else isinstance(leaves[reader].layer, _CHANNELS_FIRST | GlobalPool)
        for reader in _readers(leaves, index)
        if len(shape) == 2
    )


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
    if not leaf.place:
        return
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
        "a flattened picture must lead to a dense layer, and a reshaped vector come from one",
    )
