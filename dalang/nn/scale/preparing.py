"""What a model takes from its training data: the sizes of its samples, and their scaling."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.splits import Rows
from dalang.nn.backend.arrays import Tensor
from dalang.nn.inputs.samples import Parts, Samples, present_part
from dalang.nn.model.influence import FAR, FIRST_MOVES, WINDOW, YOUNG, Running
from dalang.nn.model.model import Model
from dalang.nn.model.scaling import scale_at
from dalang.nn.scale import rescaling
from dalang.nn.scale.measuring import Measured, Values, may_have_codes, measure, suspects, width

CodeNote = Callable[[int, int, float, int], None]
"""Is told of a value that may be a mistake: which input or target, which feature, it, how often."""


def for_stream(model: Model, sample: Samples, *, protected: bool = False) -> Model:
    """The model that is ready for this sample. If it is time, its scaling follows the data.

    A `protected` model keeps statistics of what it does not scale, too.
    """
    model = _started(model, sample)
    due = rescaling.is_due(model)
    lost = bool(model.state.lost and model.state.lost >= 1)
    for index in _quantities(model):
        scale, running, origin = model.scales[index], model.running(index), model.origins[index]
        if (running and not (due and scale)) or not (scale or protected):
            continue
        data, present = present_part(model, sample, index, None)
        if present.size:
            level = data[present].reshape(-1, width(data)).mean(axis=0)
        elif running or index < len(model.inputs):
            continue
        else:  # the statistics of a missing target wait for its first value
            level = np.zeros(width(data))
        if running:
            model = rescaling.follow(model, index, level[None], lost)
        elif scale:
            blank = scale_at(level, 0, 0, 0)
            model = model.with_scaling(
                index, level, blank, Running.of(np.zeros_like(level), 0, 0, 0)
            )
        else:
            model = model.with_scaling(
                index, origin, None, Running.of(np.zeros_like(level), 1, 1, 0)
            )
    model = _in_step(model)
    return model.with_state(lost=np.zeros((), np.float32)) if due and lost else model


def for_fit(
    model: Model,
    samples: Samples,
    rows: Rows,
    epochs: int = 1,
    is_lost: Callable[[Model], bool] = lambda model: False,
    note: CodeNote = lambda *code: None,
    parts: Parts | None = None,
) -> tuple[Model, list[int]]:
    """The model with its scaling moved to these rows, and which inputs and targets lie far out.

    The rows may be only a sample of the `parts`.
    """
    model, scaled, places = _started(model, samples), {}, {}
    for index in _quantities(model):
        data, present = present_part(model, samples, index, rows)
        whole = functools.partial(_present_parts, model, parts, index) if parts else None
        if whole and not present.size:
            data, present = next((part for part in whole() if part[1].size), (data, present))
        if not present.size or not (model.scales[index] or parts or may_have_codes(data)):
            continue
        is_input = index < len(model.inputs)
        believed = not (is_input or model.network.rebuilds)
        found = measure(data, present, believed=believed, whole=whole)
        if is_input or not model.network.rebuilds:
            for feature, code, count in suspects(data, present, found, whole):
                note(index, feature, code, count)
        if model.scales[index] is None:
            continue
        scaled[index] = found
        running, seen = model.running(index), epochs * found.seen
        if running and running.count > YOUNG:
            running = _pooled(running, model.origins[index], found, epochs * len(rows))
            if index in model.held:  # the others are narrowed as their scaling follows them
                running = Running(*(np.asarray(x, np.float32) for x in running))
            model = model.with_scaling(index, model.origins[index], model.scales[index], running)
            places[index] = found.mean + np.outer([0, -2, 2], found.std)
        else:
            if running and seen <= YOUNG:  # too few to stand alone, so they join the earlier ones
                _, step, spread = _mixed(running, model.origins[index], found, seen)
                mean, seen = model.origins[index] + running.centre + step, seen + int(running.count)
                found = found._replace(mean=mean, std=spread, typical=spread)
            usual, count = found.usual - found.mean, WINDOW if seen > YOUNG else seen
            running = Running.of(np.zeros_like(usual), found.std, found.moves, count, usual)
            running = running._replace(floor=found.typical.astype(np.float32))
            scale = scale_at(found.mean, 0, found.std, found.seen)
            model = model.with_scaling(index, found.mean, scale, running)
    model = _in_step(rescaling.follow_fit(model, places, is_lost))
    return model, [index for index, found in scaled.items() if _reaches_far(model, index, found)]


def _present_parts(model: Model, parts: Parts, index: int) -> Iterator[tuple[Values, Rows]]:
    return (present_part(model, samples, index, rows) for samples, rows in parts)


def _in_step(model: Model) -> Model:
    """A network that keeps its input's units has its target scaled as that is."""
    if not model.network.keeps_units:
        return model
    (given, own), (origin, old), running = model.scales, model.origins, model.running(1)
    if not (given and own and running):
        return model
    shift = (old - origin).astype(np.float32)
    running = running._replace(centre=running.centre + shift, last=running.last + shift)
    return model.with_scaling(1, origin + 0 * old, given.spread_like(own), running)


def _mixed(old: Running, origin: Tensor, found: Measured, seen: int) -> tuple[Any, Any, Any]:
    """The new samples' share among all, how far they move the centre, and the spread of all."""
    share, gap = min(1, seen / min(WINDOW, old.count + seen)), found.mean - origin - old.centre
    between = old.spread.astype(float) ** 2 + share * gap**2
    return share, share * gap, np.sqrt((1 - share) * between + share * found.std**2)


def _pooled(old: Running, origin: Tensor, found: Measured, seen: int) -> Running:
    """The statistics once training has been through so many more samples, in 64 bits."""
    share, step, spread = _mixed(old, origin, found, seen)
    spread = np.where(found.std > 0, spread, np.maximum(old.spread, abs(step) / share**0.5))
    new = Running.of(step, spread, np.maximum(old.moves, found.moves), WINDOW)
    centre, last = old.centre + step, found.usual - origin
    floor = np.maximum(old.floor * (old.moves > YOUNG), np.minimum(spread, found.typical))
    floor = np.where(found.std > 0, floor, old.floor).astype(np.float32)
    return new._replace(
        centre=centre, floor=floor, last=last, offset=old.offset, absorbed=old.absorbed
    )


def _reaches_far(model: Model, index: int, found: Measured) -> bool:
    scale: Any = model.scales[index]
    return bool(abs(scale.standardise(found.extremes - model.origins[index])).max() > FAR)


def _started(model: Model, samples: Samples) -> Model:
    """The model with the shapes of its first data, and statistics for all that it has scaled."""
    pairs = list(zip(model.inputs, samples.inputs, strict=True))
    # An embedding takes a bare token or any array of them, so only the data can tell its axes.
    if any(x.size and (None in port.shape or (not port.shape and x.ndim > 1)) for port, x in pairs):
        model = model.with_shapes([x.shape[1:] if x.size else port.shape for port, x in pairs])
    if model.scaling == "centred" and model.origins[0] is None:
        model = _centred(model, samples.inputs[0])
    for index, (scale, origin) in enumerate(zip(model.scales, model.origins, strict=True)):
        if scale and origin is not None and not model.running(index):
            # It was saved by a release that clipped inputs, and constant ones to 1.
            std = np.where(scale.limit == 1, 0, scale.std)
            count = max(float(scale.count), WINDOW * (model.scaling == "fixed"))
            running = Running.of(scale.mean, std, max(count, FIRST_MOVES) * (std > 0), count)
            model = model.with_scaling(index, origin, scale._replace(std=std), running)
    return model


def _quantities(model: Model) -> list[int]:
    """The inputs and targets that are not tokens, masks or labels."""
    kinds = (*model.network.index_counts, *(output.classes for output in model.outputs))
    return [index for index, kind in enumerate(kinds) if kind is None]


def _centred(model: Model, data: Values) -> Model:
    """The model whose input and output share an origin."""
    if data.ndim == 1:
        raise DalangError(
            f"an {model.kind} needs samples of several numbers",
            "give `fit` a Matrix with a row for each sample, or `learn_one` one Vector",
        )
    origin = data.reshape(-1, width(data)).mean(axis=0)
    (port,), (output,) = model.inputs, model.outputs
    return replace(
        model, inputs=(replace(port, origin=origin),), outputs=(replace(output, origin=origin),)
    )
