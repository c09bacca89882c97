"""Changing what a stream model remembers: its rows' origins, or the rows themselves."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dalang.nn.backend.trees import map_leaves
from dalang.nn.layers import Tree
from dalang.nn.layers.core.marker import is_real
from dalang.nn.layers.stream.classes import Classes
from dalang.nn.layers.stream.mixture import Knowledge
from dalang.nn.model.model import Model
from dalang.nn.online.stream.building import knowledge, layer_of
from dalang.nn.online.stream.origins import LARGEST_ORIGIN, less, shift_to


def recentred(model: Model, x: NDArray[np.float64], y: float) -> Model:
    """The model that takes this row as the origin of each column that lies far from its own."""
    known, (origin, target_origin) = knowledge(model), model.origins
    x, origin = x[: len(known.trend)], origin[: len(known.trend)]
    is_new = ~is_real(known.trend)
    shift = shift_to(x, origin, known.units.centre, known.units.widest, is_new)
    target_shift = 0.0
    if not isinstance(known.target, Classes):
        units = known.target.units
        target_shift = shift_to(
            y, target_origin[0], units.centre, units.widest, not known.rows
        ).item()
    return _shifted(model, shift, target_shift) if shift.any() or target_shift else model


def forgotten(model: Model) -> Model:
    """The model without any row's own values."""
    layer, known = layer_of(model), knowledge(model)
    target: Any = known.target
    centre = np.asarray(known.units.centre, float)
    shift = np.where(abs(centre) < LARGEST_ORIGIN, centre, 0)
    # The origins are those of some row.
    model = _shifted(model, shift, 0 if layer.classes else float(target.units.centre))
    known, blank = knowledge(model), Knowledge(**map_leaves(np.float32, layer.init_stats()))
    target = known.target
    if isinstance(blank.target, Classes):
        target = target._replace(history=blank.target.history, means=blank.target.means)
    else:
        target = target._replace(history=np.full_like(target.history, target.history[-1]))
    return _knowing(model, known._replace(memory=blank.memory, target=target))


def _shifted(model: Model, shift: NDArray[np.float64], target_shift: float) -> Model:
    """The model whose origins lie so much further on."""
    known = knowledge(model)
    # What has not been seen yet stays at 0.
    seen_shift, seen_target_shift = shift * is_real(known.trend), target_shift * bool(known.rows)
    rows = [
        each._replace(
            values=less(each.values, shift[:, None]),
            history=less(each.history, target_shift),
            target=less(each.target, target_shift),
        )
        for each in known.memory[:2]
    ]
    target: Any = known.target
    if isinstance(target, Classes):
        means = tuple(each._replace(means=less(each.means, shift)) for each in target.means)
        target = target._replace(means=means)
    else:
        units = target.units._replace(centre=less(target.units.centre, seen_target_shift))
        target = target._replace(units=units, history=less(target.history, seen_target_shift))
    known = known._replace(
        units=known.units._replace(centre=less(known.units.centre, seen_shift)),
        trend=less(known.trend, shift),
        memory=known.memory._replace(recent=rows[0], lasting=rows[1]),
        target=target,
    )
    (port,), (output,), (origin, target_origin) = model.inputs, model.outputs, model.origins
    origin = origin + np.pad(shift, (0, len(origin) - len(shift)))
    if target_origin is not None:
        output = replace(output, origin=target_origin + target_shift)
    return replace(
        _knowing(model, known), inputs=(replace(port, origin=origin),), outputs=(output,)
    )


def _knowing(model: Model, known: Knowledge) -> Model:
    stats: Tree = known._asdict()
    return model.with_state(stats=(stats,))
