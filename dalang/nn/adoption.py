"""What a model takes from its first data: the sizes of its samples, and their scaling."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.splits import Rows
from dalang.base.wording import counted
from dalang.nn import absence, scaling, wild
from dalang.nn.blocks import Values
from dalang.nn.model import Model
from dalang.nn.samples import Samples

Note = Callable[[str], None]


def adopt(
    model: Model, samples: Samples, rows: Rows | None, note: Note = lambda text: None
) -> Model:
    """The model with the shapes and the scaling that its first data sets.

    The training `rows` of a `fit` fix the statistics. Without them, the statistics start running.
    Every `fit` limits the features in which it finds wild values.
    """
    pairs = list(zip(model.inputs, samples.inputs, strict=True))
    # An embedding takes a bare token or any array of them, so only the data can tell its axes.
    if any(x.size and (None in port.shape or (not port.shape and x.ndim > 1)) for port, x in pairs):
        model = model.with_shapes([x.shape[1:] if x.size else port.shape for port, x in pairs])
    if model.scaling == "off":
        return model
    if model.scaling == "centred":
        return _centred(model, samples)
    fixing = rows is not None and model.scaling == "running"
    ports: list[Any] = [*model.inputs, *model.outputs]
    scales = [*model.state.input_scales, *model.state.target_scales]
    count, changed = len(model.inputs), False
    for index, (port, scale) in enumerate(zip(ports, scales, strict=True)):
        starting = fixing or port.origin is None
        if scale is None or not (starting or (rows is not None and index < count)):
            continue
        data, measured = _present(model, samples, index, rows)
        if not measured.size:
            continue
        origin = port.origin
        fence = (
            wild.fence(data, measured, target=False) if rows is not None and index < count else None
        )
        if rows is None and model.scaling == "running":
            origin, scale = scaling.start_running(data[measured])
        elif starting:
            origin, scale = scaling.measure(
                data, measured, target=index >= count, rebuilt=model.network.rebuilds, fence=fence
            )
        if fence:
            scale = scaling.limited(scale, origin, fence)
            note(f"X has {_wild(fence)}; the model takes such values as just beyond the others")
        ports[index], scales[index], changed = replace(port, origin=origin), scale, True
    if not (changed or fixing):
        return model
    return replace(
        model.with_state(input_scales=tuple(scales[:count]), target_scales=tuple(scales[count:])),
        inputs=tuple(ports[:count]),
        outputs=tuple(ports[count:]),
        scaling="fixed" if fixing else model.scaling,
    )


def tame_rows(model: Model, samples: Samples, rows: Rows, note: Note, *, training: bool) -> Rows:
    """The rows with no wild value in a scaled target; nor, unless for `training`, in an input.

    One such row would outweigh all the others in the loss.
    """
    count, kept = len(model.inputs), rows
    for index, scale in enumerate((*model.state.input_scales, *model.state.target_scales)):
        if scale is None or (training and index < count):
            continue
        data, measured = _present(model, samples, index, rows)
        if measured.size and (fence := wild.fence(data, measured, target=True)):
            wild_rows = measured[~fence.tame_rows(data, measured)] // (len(data) // samples.size)
            left = np.setdiff1d(kept, wild_rows)
            if len(rows) <= 2 * len(left) < 2 * len(kept):
                out = counted(len(kept) - len(left), "row" if training else "validation row")
                note(f"left out {out}, since {'X' if index < count else 'Y'} has {_wild(fence)}")
                kept = left
    return kept


def _wild(fence: wild.Fence) -> str:
    which = ", such as " if fence.found > 1 else ", "
    return f"{counted(fence.found, 'wild value')}{which}{fence.example:g}"


def _present(model: Model, samples: Samples, index: int, rows: Rows | None) -> tuple[Values, Rows]:
    """An input or a target, and its rows that are not lacking. Under a mask, a row is a step."""
    network, data = model.network, (*samples.inputs, *samples.targets)[index]
    rows = np.arange(len(data)) if rows is None else rows
    if index < len(model.inputs) and network.optional[index]:
        rows = rows[absence.present(data)[rows]]
    real = (network.real_steps(samples.inputs) + network.real_outputs(samples.inputs))[index]
    if real is None or not real[rows].any():
        return data, rows
    steps = np.arange(real.size).reshape(real.shape)[rows]
    return data.reshape(real.size, -1), steps[real[rows]]


def _centred(model: Model, samples: Samples) -> Model:
    """The model whose input and output share an origin."""
    (port,), (output,), (data,) = model.inputs, model.outputs, samples.inputs
    if port.origin is not None:
        return model
    if data.ndim == 1:
        raise DalangError(
            f"an {model.kind} needs samples of several numbers",
            "give `fit` a Matrix with a row for each sample, or `learn_one` one Vector",
        )
    origin = scaling.start_running(data)[0]
    return replace(
        model, inputs=(replace(port, origin=origin),), outputs=(replace(output, origin=origin),)
    )
