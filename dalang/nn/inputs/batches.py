"""A batch of samples, and its loss."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

import jax
import numpy as np

from dalang.base.cores import on_all_cores
from dalang.base.errors import DalangError
from dalang.base.wording import sizes
from dalang.nn.backend.arrays import Same, Tensor, library
from dalang.nn.functions.activations import UserFunction, name_of
from dalang.nn.functions.losses import CLASSIFYING, Loss, named_loss
from dalang.nn.model.scaling import Scale

_FEW, _CACHED = 1 << 8, 1 << 16  # values


class Batch(NamedTuple):
    """32-bit samples less their origins, with labels as output indices."""

    inputs: tuple[Tensor, ...]
    targets: tuple[Tensor, ...]
    shares: Tensor | None = None
    """Each row's share of the loss, 0 for padding; None if all count alike."""
    class_weights: Tensor | None = None
    nearness: Tensor | None = None
    """For each row, 1 unless an input is far out."""
    lesson: Any = None
    """What a `SelfTaught` layer studies."""
    was_near: Tensor | None = None
    """In a stream, whether no input of the sample before was."""
    weights: Tensor | None = None
    """How much the user wants each row to count."""


def each_loss(
    losses: Sequence[Loss],
    outputs: Sequence[Tensor],
    reals: Sequence[Tensor | None],
    scales: Sequence[Scale | None],
    batch: Batch,
) -> list[Tensor]:
    """For each output, the mean loss of its real rows or steps, in NumPy or in JAX."""
    parts = zip(losses, batch.targets, outputs, reals, scales, strict=True)
    return [_mean_loss(*part, batch) for part in parts]


def total_loss(each: Sequence[Any], weights: Sequence[float]) -> Any:
    terms = (x if weight == 1 else weight * x for x, weight in zip(each, weights, strict=True))
    return functools.reduce(operator.add, terms)


def counted_in(real: Tensor, batch: Batch) -> Tensor:
    """Which of an output's real rows or steps do not merely pad the batch."""
    return real if batch.shares is None else (real.T & (batch.shares > 0)).T


def by_rows(function: Callable[..., Any], *arrays: Same) -> Same:
    """A function that takes each row by itself. In NumPy, it gets a few at a time, on all cores."""
    last = arrays[-1]
    if not all(isinstance(x, np.ndarray) for x in arrays) or last.size <= _FEW:
        return cast(Same, function(*arrays))
    step = 1 + _CACHED // last[0].size

    def of_block(start: int) -> Any:
        parts = (np.asfortranarray(x[start : start + step]) for x in arrays)
        return np.ascontiguousarray(function(*parts))  # NumPy is slow along a short row

    return cast(Same, np.concatenate(on_all_cores(of_block, range(0, len(last), step))))


def row_weights(loss: Loss, nearness: Tensor) -> Tensor:
    """A gradient grows with the distance, and a quantity's error does too. These outweigh both."""
    return nearness ** (1.5 if loss in CLASSIFYING else 3)


def _mean_loss(
    loss: Loss, y: Tensor, out: Tensor, real: Tensor | None, scale: Scale | None, batch: Batch
) -> Tensor:
    if real is not None:  # a function that reduces its steps itself then sees nothing of these
        y, out = _without_padding(y, real), _without_padding(out, real)
    if isinstance(loss, str):
        values = by_rows(named_loss(loss), y if scale is None else scale.standardise(y), out)
    elif scale is None:
        values = _own_loss(loss, y, out, real)
    else:
        values = _own_loss(loss, y + scale.origin, scale.restore(out) + scale.origin, real)
    if batch.class_weights is not None:
        if values.size != y.size:
            raise DalangError("with `class_weight`, a loss function must give one value a label")
        values = values.reshape(y.shape) * batch.class_weights[y.round().astype("int32")]
    if batch.weights is not None:
        if not values.ndim:
            raise DalangError("with `sample_weight`, a loss function must give one value a sample")
        values = (values.T * batch.weights).T
    if batch.nearness is not None:
        weights = row_weights(loss, batch.nearness)
        values = (values.T * weights).T if values.ndim else values * weights.min()
    if real is not None:
        real = real if values.shape[: real.ndim] == real.shape else _rows_of(real)
        counts = counted_in(real, batch)
        by_step = values.reshape(*real.shape, -1).mean(axis=-1)
        return _without_padding(by_step, counts).sum() / counts.sum().clip(1).astype(out.dtype)
    if batch.shares is None:
        return library(values).mean(values)
    return values.reshape(len(out), -1).mean(axis=1) @ batch.shares


def _without_padding(x: Tensor, real: Tensor) -> Tensor:
    return library(x).where(real.reshape(*real.shape, *[1] * (x.ndim - real.ndim)), x, 0)


def _rows_of(real: Tensor) -> Tensor:
    rows: Tensor = library(real).any(real.reshape(len(real), -1), axis=1)
    return rows


def _own_loss(loss: UserFunction, y: Tensor, out: Tensor, real: Tensor | None) -> Tensor:
    """A function that gives one number a batch gets the rows one by one, if some are lacking."""
    values = _checked(loss, loss(y, out), out)
    if real is None or values.ndim:
        return values
    rows = _rows_of(real)

    def of_row(y: Tensor, out: Tensor) -> Tensor:
        return _checked(loss, loss(y[None], out[None]), out[None]).reshape(())

    if isinstance(out, np.ndarray):
        if rows.all():
            return np.full(len(out), values)
        return np.array(
            [of_row(*pair) if there else 0 for there, *pair in zip(rows, y, out, strict=True)],
            float,
        )
    each: Tensor = jax.lax.cond(
        rows.all(), lambda: values.repeat(len(out)), lambda: jax.vmap(of_row)(y, out)
    )
    return each


def _checked(loss: Loss, result: Any, out: Tensor) -> Tensor:
    if isinstance(result, float) and isinstance(out, np.ndarray):
        return np.asarray(result)
    if getattr(result, "dtype", bool) == np.dtype(bool):
        found = "does not depend smoothly on its arguments"
    elif result.shape[:1] not in ((), out.shape[:1]):
        found = f"has size {sizes(result.shape)} for a batch of {len(out)}"
    else:
        values: Tensor = result.astype(out.dtype)
        return values
    raise DalangError(
        "a loss must give a Number or one value a sample, "
        f"but the result of {name_of(loss)} {found}"
    )
