"""What a model takes from its first data: the sizes of its samples, and their scaling."""

from dataclasses import replace
from typing import Any

from dalang.base.errors import DalangError
from dalang.base.splits import Rows
from dalang.nn import scaling
from dalang.nn.model import Model
from dalang.nn.samples import Samples, present_part
from dalang.nn.taming import Fences


def adopt(model: Model, samples: Samples, rows: Rows | None, fences: Fences | None = None) -> Model:
    """The model with the shapes and the scaling that its first data sets.

    The training `rows` of a `fit` fix the statistics. Without them, the statistics start running.
    Features are limited to their `fences`, also once the statistics are fixed.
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
        starting, fence = fixing or port.origin is None, (fences or {}).get(index)
        if scale is None or not (starting or fence):
            continue
        data, measured = present_part(model, samples, index, rows)
        if not measured.size:
            continue
        origin = port.origin
        if rows is None and model.scaling == "running":
            origin, scale = scaling.start_running(data[measured])
        elif starting:
            origin, scale = scaling.measure(
                data, measured, target=index >= count, rebuilt=model.network.rebuilds, fence=fence
            )
        if fence:
            scale = scaling.limited(scale, origin, fence, first=starting)
        ports[index], scales[index], changed = replace(port, origin=origin), scale, True
    if not (changed or fixing):
        return model
    return replace(
        model.with_state(input_scales=tuple(scales[:count]), target_scales=tuple(scales[count:])),
        inputs=tuple(ports[:count]),
        outputs=tuple(ports[count:]),
        scaling="fixed" if fixing else model.scaling,
    )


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
