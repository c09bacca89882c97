"""Making an anomaly detector, and changing one in ways that leave its scores as they were."""

from dataclasses import replace
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from dalang.base.random import Generator
from dalang.nn.backend.trees import map_leaves
from dalang.nn.layers import Detector
from dalang.nn.layers.anomaly.detector import BLOCK, Signals, Watch
from dalang.nn.layers.anomaly.stretches import Stretches
from dalang.nn.layers.stream.units import filled
from dalang.nn.model.model import Input, Model, Output, build
from dalang.nn.model.network import chain
from dalang.nn.online.stream.origins import less, shift_to


def is_detector(model: Model) -> bool:
    return type(model.network.nodes[0].layer) is Detector


def watch_of(model: Model) -> Watch:
    return Watch(**model.state.stats[0])


def empty(false_alarms: float, patience: int, generator: Generator) -> Model:
    model = build("anomaly_detector", chain([Detector(1)]), generator)
    settings = {"false_alarms": false_alarms, "patience": patience}
    watch = watch_of(model)._replace(**map_leaves(lambda x: np.array(x, np.float32), settings))
    return replace(
        _watching(model, watch),
        inputs=(Input((1,), np.zeros(1)),),
        outputs=(Output(origin=np.zeros(1)),),
        scaling="centred",
    )


def _is_known(watch: Watch) -> Any:
    return (watch.recent.held > 0) | (watch.seen > 0)


def recentred(model: Model, x: NDArray[np.float64], y: float) -> Model:
    """The detector that takes this row as the origin of each channel that lies far from its own."""
    watch = watch_of(model)
    units, is_young = watch.relations.units, watch.seen < 2 * BLOCK
    centre = np.where(is_young, watch.recent.last, units.centre)
    spread = np.where(is_young, 0, units.spread)
    shift = shift_to(x, model.origins[0], centre, spread, ~_is_known(watch))
    return _shifted(model, shift) if shift.any() else model


def _shifted(model: Model, shift: NDArray[np.float64]) -> Model:
    """The detector whose origins lie so much further on."""
    watch = watch_of(model)
    own = shift * _is_known(watch)  # what has not been seen yet stays at 0

    def moved(slots: Any) -> Any:
        return np.concatenate([less(slots[:-1], own[:, None]), slots[-1:]])

    relations, units = watch.relations, watch.relations.units
    watch = watch._replace(
        recent=watch.recent._replace(values=less(watch.recent.values, own[:, None])),
        stretches=Stretches(*map(moved, watch.stretches)),
        relations=relations._replace(
            mean=less(relations.mean, own), units=units._replace(centre=less(units.centre, own))
        ),
    )
    (port,), origin = model.inputs, model.origins[0] + shift
    return replace(_watching(model, watch), inputs=(replace(port, origin=origin),))


def calmed(model: Model) -> Model:
    """The detector outside any episode."""
    return _watching(model, watch_of(model)._replace(calm_in=filled(0)))


def forgotten(model: Model) -> Model:
    """The detector without any row's own values. It measures distances afresh."""
    blank = Watch(**map_leaves(lambda x: np.array(x, np.float32), model.layers[0].init_stats()))
    watch = watch_of(model)
    is_measured = watch.seen >= 2 * BLOCK
    # The origins are those of some row.
    watch = watch_of(
        model := _shifted(model, np.where(is_measured, watch.relations.mean, -model.origins[0]))
    )
    if not is_measured.any():
        blank = blank._replace(false_alarms=watch.false_alarms, patience=watch.patience)
        return _watching(model, blank)
    first = Signals._fields.index("distance")
    tails = jax.tree.map(lambda a, b: np.vstack([a[:first], b[first:]]), watch.tails, blank.tails)
    watch = watch._replace(recent=blank.recent, stretches=blank.stretches, tails=tails)
    return _watching(model, watch)


def _watching(model: Model, watch: Watch) -> Model:
    return model.with_state(stats=(watch._asdict(),))
