"""Checking the caller's arrays against a model, and turning them into batches."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.splits import Rows
from dalang.base.wording import counted, did_you_mean, listing
from dalang.nn.inputs.checks import are_indices, as_numbers, bad_index, check_finite
from dalang.nn.inputs.sample_axes import as_batches
from dalang.nn.inputs.targets import read_target, target_shape, without_gaps
from dalang.nn.layers.core import marker
from dalang.nn.model import labels
from dalang.nn.model.model import Model

Data: TypeAlias = NDArray[Any] | Mapping[str, NDArray[Any]]
"""An array with samples along its first axis, or one for each named input or output."""
Arrays: TypeAlias = tuple[NDArray[np.float64], ...]
Note: TypeAlias = Callable[[str], None]
"""Tells the user something about their data."""
Item = TypeVar("Item")


class Samples(NamedTuple):
    """Checked 64-bit arrays in the model's order, with labels as output indices."""

    inputs: Arrays
    targets: Arrays = ()

    @property
    def size(self) -> int:
        return len(self.inputs[0])

    @property
    def shapes(self) -> tuple[tuple[int, ...], ...]:
        """One sample's inputs, and then its targets."""
        return tuple(part.shape[1:] for part in (*self.inputs, *self.targets))


Parts: TypeAlias = Iterable[tuple[Samples, Rows]]
"""Some rows of each of several chunks of samples. They can be gone through again and again."""


def by_name(names: Sequence[str], given: Item | Mapping[str, Item], what: str) -> tuple[Item, ...]:
    """One item for each of a network's inputs or outputs."""
    if not isinstance(given, Mapping):
        if len(names) == 1:
            return (given,)
    elif set(given) == set(names):
        return tuple(given[name] for name in names)
    if not names[0]:
        raise DalangError(f"{what} cannot be a Record, since this model names no inputs or outputs")
    wanted = f"{what} must be a Record with the field{'s' * (len(names) > 1)} {listing(names)}"
    if not isinstance(given, Mapping):
        raise DalangError(wanted, f"write {{{', '.join(f'{name} = …' for name in names)}}}")
    missing = [name for name in names if name not in given]
    if extra := [name for name in given if name not in names]:
        hint = did_you_mean(extra[0], missing)
        raise DalangError(f"{wanted}, but it has `{extra[0]}`, which is not one of them", hint)
    raise DalangError(f"{wanted}, but it has no `{missing[0]}`")


def read_inputs(model: Model, X: Data, *, one: bool = False, scan: bool = True) -> Arrays:
    """X with a sample axis. With `one`, it must be a single sample.

    Without `scan`, finding NaN and Inf is left to the program that reads the values anyway.
    """
    names = model.network.input_names
    titles = _titles("x" if one else "X", names)
    parts = by_name(names, X, "X")
    given = [_input(model, index, part, titles[index]) for index, part in enumerate(parts)]
    inputs = as_batches(model, given, titles, one=one)
    rows = max(
        (len(x) for x, part in zip(inputs, parts, strict=True) if part is not None), default=1
    )
    for index, part in enumerate(parts):
        if part is None:  # every sample lacks it
            inputs[index] = np.broadcast_to(inputs[index], (rows, *inputs[index].shape[1:]))
    for x, port, title in zip(inputs, model.inputs, titles, strict=True):
        if one and len(x) != 1:
            raise DalangError(
                f"{title} must be one sample, but it holds {len(x)}",
                "give one row, as in X[i, :]; `fit` and `predict` take many",
            )
        if len(x) != len(inputs[0]):
            raise DalangError(
                f"{titles[0]} has {counted(len(inputs[0]), 'row')}, but {title} has {len(x)}"
            )
        if port.origin is not None and len(port.origin) not in (1, x.shape[-1]):
            raise DalangError(
                f"the model was scaled for {len(port.origin)} features, "
                f"but {title} has {x.shape[-1]}"
            )
        if scan or any(model.network.index_counts):
            check_finite(x, title)
    for index, (x, count) in enumerate(zip(inputs, model.network.index_counts, strict=True)):
        if count is not None and model.network.optional[index]:
            x = np.where(marker.is_real(x), x, 0)
        if not are_indices(x, count):
            raise bad_index(x, int(count or 0), titles[index])
    return tuple(inputs)


def _input(model: Model, index: int, part: Any, title: str) -> NDArray[np.float64]:
    """One input as numbers. It may be None, or a list of samples with None among them."""
    items = [None] if part is None else part if isinstance(part, list) else ()
    if not any(item is None for item in items):
        return as_numbers(marker.filled(items, (), title) if items else part, title)
    if not model.network.optional[index]:
        raise DalangError(
            f"{title} has none, which only the payload of a gate_layer may be",
            "such an input must lead straight to the gate, and nowhere else",
        )
    shape: Any = model.inputs[index].shape
    return marker.filled(items, marker.UNSEEN if awaits(model, index) else shape, title)


def awaits(model: Model, index: int) -> bool:
    """Whether an input has yet to show its size, or to start its scaling."""
    port = model.inputs[index]
    return None in port.shape or (port.origin is None and bool(model.state.input_scales[index]))


def read(
    model: Model, X: Data, Y: Data, *, one: bool = False, scoring: bool = False, scan: bool = True
) -> tuple[Model, Samples]:
    """Check X and Y. The model that comes back has an output for each new label."""
    inputs = read_inputs(model, X, one=one, scan=scan)
    names = model.network.output_names
    shapes = model.network.out_shapes([x.shape[1:] for x in inputs])
    known, targets = list(model.classes), []
    reals, count = model.network.real_outputs(inputs), len(inputs[0])
    for index, title in enumerate(_titles("y" if one else "Y", names)):
        given, output, real = by_name(names, Y, "Y")[index], model.outputs[index], reals[index]
        y, gaps = without_gaps(given, count) if len(names) > 1 else (np.asarray(given), None)
        if y is None:
            shape = (size or 1 for size in target_shape(output, shapes[index]))
            targets.append(marker.blank((count, *shape), float))
            continue
        if real is not None and gaps is not None:
            real = real & ~gaps[:, None]
        y = read_target(output, y, count, shapes[index], title, one, real)
        if output.classes is not None and not output.independent:
            known[index], y = labels.encode(output.classes, y, scoring=scoring)
        targets.append(y if gaps is None or not gaps.any() else marker.without(y.T, gaps).T)
    if len(names) > 1 and not (some := np.any([*map(marker.present, targets)], axis=0)).all():
        where = "y" if one else f"row {some.argmin()} of Y"
        raise DalangError(f"{where} has no target for any output", "leave such samples out")
    return model.with_classes(known), Samples(inputs, tuple(targets))


def _titles(base: str, names: Sequence[str]) -> list[str]:
    return [f"{base}.{name}" if name else base for name in names]


def count_gaps(samples: Samples) -> NDArray[np.intp]:
    """For each output, how many samples lack its target."""
    return np.array([(~marker.present(y)).sum() for y in samples.targets])


def note_gaps(model: Model, counts: NDArray[np.intp], note: Note) -> None:
    for name, gaps in zip(model.network.output_names, counts.tolist(), strict=True):
        if gaps:
            note(f"Y.{name} is missing in {counted(gaps, 'row')}, which its loss leaves out")


def present_part(
    model: Model, samples: Samples, index: int, rows: Rows | None
) -> tuple[NDArray[np.float64], Rows]:
    """An input or a target, and its rows that are not lacking. Under a mask, a row is a step."""
    network, data = model.network, (*samples.inputs, *samples.targets)[index]
    rows = np.arange(len(data)) if rows is None else rows
    if network.optional[index] if index < len(model.inputs) else len(model.outputs) > 1:
        rows = rows[marker.present(data)[rows]]
    real = (network.real_steps(samples.inputs) + network.real_outputs(samples.inputs))[index]
    if real is None or not real[rows].any():
        return data, rows
    steps = np.arange(real.size).reshape(real.shape)[rows]
    return data.reshape(real.size, -1), steps[real[rows]]
