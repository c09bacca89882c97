"""Telling which axes of the caller's arrays are one sample's."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.wording import sizes
from dalang.nn.layers.core.base import Shape, show_shape
from dalang.nn.layers.core.marker import UNSEEN
from dalang.nn.model import advice
from dalang.nn.model.model import Input, Model
from dalang.nn.model.network import ShapeError


def as_batches(
    model: Model, given: list[NDArray[np.float64]], titles: Sequence[str], *, one: bool
) -> list[NDArray[np.float64]]:
    """Each input with its samples along the first axis, in the first reading that fits."""
    for x, title, optional in zip(given, titles, model.network.optional, strict=True):
        if not x.size and (x.shape[1:] != UNSEEN or not optional):
            raise DalangError(f"{title} is empty: it has size {sizes(x.shape)}")
    if one and not model.steps:  # an embedding takes a bare token, or any array of them
        pairs = zip(given, model.inputs, strict=True)
        given = [x[None] if x.size > 1 and not port.shape else x for x, port in pairs]
    if not one and any(model.network.optional):  # a lacking payload tells no count of samples
        pairs = zip(given, model.inputs, strict=True)
        given = [x[:, None] if x.ndim == 1 and port.shape == (1,) else x for x, port in pairs]
    given = [_with_channel(x, port.shape) for x, port in zip(given, model.inputs, strict=True)]
    errors = []
    for inputs in _readings(given, model.inputs, one):
        shapes = [x.shape[1:] for x in inputs]
        try:
            model.network.shapes(shapes)
        except ShapeError as error:
            errors.append(error)
        else:
            if len(inputs) > 1:
                _check_joins(model, shapes, titles)
            _check_order(model, shapes, titles)
            return inputs
    shape, found = model.inputs[0].shape, f"{titles[0]} has size {sizes(given[0].shape) or 1}"
    if len(given) == 1 and len(shape) > 1 and None not in shape:  # the data is to blame
        errors[0].hint = f"the model is for samples of {show_shape(shape)}, and {found}"
        raise errors[0]
    likeliest = errors[0] if one else _as_many(model, given, errors[0])
    if advice.is_ready_made(model):
        likeliest.hint = f"{found}; {advice.on_sizes(model)}"
    raise likeliest


def _as_many(model: Model, given: list[NDArray[np.float64]], error: ShapeError) -> ShapeError:
    """If the same two layers disagree when each row is a sample, that is the likelier story."""
    try:
        model.network.shapes([x.shape[1:] for x in given])
    except ShapeError as other:
        if other.between == error.between and all(error.between):
            return other
    return error


def _readings(
    given: list[NDArray[np.float64]], ports: Sequence[Input], one: bool
) -> Iterator[list[NDArray[np.float64]]]:
    plain = given if one else _with_columns(given, ports)
    usual = [_batched(x, len(port.shape)) for x, port in zip(plain, ports, strict=True)]
    yield usual
    # A Vector that is not one sample may be many samples of a single feature.
    yield [x[:, None] if x.ndim == 1 else y for x, y in zip(given, usual, strict=True)]
    yield [_as_series(x, p.shape, y) for x, p, y in zip(given, ports, usual, strict=True)]
    # Until a model has seen data, a sample may have more axes than its layers need, as an image
    # has for a first `flatten` layer.
    if any(None in port.shape for port in ports):
        yield [_batched(x, max(x.ndim, len(p.shape))) for x, p in zip(given, ports, strict=True)]


def _as_series(
    x: NDArray[np.float64], shape: Shape, usual: NDArray[np.float64]
) -> NDArray[np.float64]:
    """A Vector may be a sequence of one channel, and so may each row of a model's first Matrix."""
    if len(shape) == 2 and (x.ndim == 1 or (x.ndim == 2 and shape[0] is None)):
        return _batched(x[..., None], 2)
    return usual


def _with_columns(
    given: list[NDArray[np.float64]], ports: Sequence[Input]
) -> list[NDArray[np.float64]]:
    """Beside an input of many samples, a Vector is many samples of a single feature."""
    pairs = list(zip(given, ports, strict=True))
    if not any(x.ndim > len(port.shape) and len(x) > 1 for x, port in pairs):
        return given
    return [x[:, None] if x.ndim == len(port.shape) == 1 else x for x, port in pairs]


def _check_joins(model: Model, shapes: Sequence[Shape], titles: Sequence[str]) -> None:
    """Inputs with swapped widths still fit once they are joined, but meet the wrong weights."""
    first = [port.shape for port in model.inputs]
    changed = [i for i, shape in enumerate(first) if shape[-1:] != shapes[i][-1:]]
    if not changed or any(None in shape for shape in first):
        return
    if model.network.joined_widths(first) != model.network.joined_widths(shapes):
        index = changed[0]
        raise DalangError(
            f"the model was trained on {titles[index]} with samples of size "
            f"{show_shape(first[index])}, but these have {show_shape(shapes[index])}"
        )


def _check_order(model: Model, shapes: Sequence[Shape], titles: Sequence[str]) -> None:
    """An image on its side still fits once it is flattened, but meets the wrong weights."""
    for port, shape, title in zip(model.inputs, shapes, titles, strict=True):
        swapped = shape != port.shape and Counter(shape) == Counter(port.shape)
        if swapped and any(layer.kind == "flatten" for layer in model.layers):
            raise DalangError(
                f"the model is for samples of {show_shape(port.shape)}, "
                f"but those of {title} are {show_shape(shape)}"
            )


def _with_channel(x: NDArray[np.float64], shape: Shape) -> NDArray[np.float64]:
    """Samples of a known size and one channel may come without that axis, or as plain rows."""
    lengths = tuple(size or 0 for size in shape[:-1])
    if lengths and shape[-1] == 1 and x.size and x.shape[-1:] != (1,):
        for sample in (lengths, (math.prod(lengths),)):
            if sample in (x.shape, x.shape[1:]):
                return x.reshape(-1, *lengths, 1)
    return x


def _batched(x: NDArray[np.float64], sample_axes: int) -> NDArray[np.float64]:
    return x if x.ndim > sample_axes else x.reshape((1,) * (sample_axes + 1 - x.ndim) + x.shape)
