"""Making a stream model, and changing one in ways that leave its predictions as they were."""

from dataclasses import replace
from typing import Any, TypeAlias

import jax
import numpy as np
from numpy.typing import NDArray

from dalang.base.memory import check_fits
from dalang.base.random import Generator
from dalang.nn.backend.trees import Layout, join, map_leaves
from dalang.nn.layers import Detector, Mixture, Tree
from dalang.nn.layers.core.marker import is_real
from dalang.nn.layers.stream.classes import Classes
from dalang.nn.layers.stream.mixture import Knowledge
from dalang.nn.model import labels
from dalang.nn.model.model import Input, Model, Output, build
from dalang.nn.model.network import chain
from dalang.nn.online.stream import detecting
from dalang.nn.optim.optimizers import optimizer
from dalang.nn.optim.schedules import CosineDecay
from dalang.nn.train import configuring

StreamLayer: TypeAlias = Mixture | Detector

SIZES = {
    "small": {"hidden": 16, "draws": 4},
    "medium": {"hidden": 32, "draws": 12},
    "large": {"hidden": 64, "draws": 24},
}

# Each size is one more program to compile, so they are few.
_WIDTHS = (8, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 2048, 4096)
_CLASS_COUNTS = (4, 16, 64, 256, 1024)
_OPTIMIZER = optimizer(
    "adamw",
    CosineDecay(0.01, steps=160, floor=0.5),
    beta1=0.5,
    beta2=0.99,
    eps=1e-6,
    weight_decay=0.02,
)
_FAR_ORIGIN = 1024  # spreads; beyond that, 32 bits start to blur a column's values
_LARGEST_ORIGIN = 1e20  # subtracting more would change the marker of a missing value


def mixture_of(model: Model) -> Mixture | None:
    layer = model.network.nodes[0].layer
    return layer if type(layer) is Mixture else None


def layer_of(model: Model) -> StreamLayer:
    layer = model.network.nodes[0].layer
    assert isinstance(layer, StreamLayer)
    return layer


def knowledge(model: Model) -> Knowledge:
    return Knowledge(**model.state.stats[0])


def empty(kind: str, classifies: bool, size: str, memory: int, generator: Generator) -> Model:
    classes, outputs = (_CLASS_COUNTS[0], 2) if classifies else (0, 1)
    layer = Mixture(_WIDTHS[0], False, classes, outputs, memory=memory, **SIZES[size])
    model = build(kind, chain([layer]), generator)
    output = (
        Output("cross_entropy", (None, None)) if classifies else Output("mae", origin=np.zeros(1))
    )
    inputs = (Input((layer.width,), np.zeros(layer.width)),)
    model = configuring.configure(model, optimizer=_OPTIMIZER)
    return replace(model, inputs=inputs, outputs=(output,), scaling="centred")


def with_room(
    layer: StreamLayer, dim: int, reads_text: bool, classes: labels.Classes | None
) -> StreamLayer:
    """The layer that can take so many values, any text, and these classes."""
    if isinstance(layer, Detector):
        return detecting.with_room(layer, dim)
    outputs = len(classes) if classes else 1
    return replace(
        layer,
        dim=next((width for width in _WIDTHS if width >= max(dim, layer.dim)), dim),
        reads_text=layer.reads_text or reads_text,
        classes=layer.classes and next((n for n in _CLASS_COUNTS if n >= outputs), outputs),
        outputs=outputs,
    )


def grown(model: Model, layer: StreamLayer, classes: labels.Classes | None) -> Model:
    """The model with a roomier layer. What is new has its first values."""
    old, state, blank = layer_of(model), model.state, layer.init_params(Generator(0))

    def widened(vector: Any) -> Any:
        if vector.ndim != 1:
            return vector
        padded = jax.tree.map(
            _inside, [map_leaves(np.zeros_like, blank)], model.layout.split(vector)
        )
        return join(np, padded)

    stats, own = layer.init_stats(), state.stats[0]
    if isinstance(layer, Mixture):
        check_fits((4, layer.dim, layer.memory), "this stream model's memory", item_bytes=4)
        own = own | {"words": own["words"] or stats["words"]}
    moments = state.moments and tuple(map(widened, state.moments))
    kept = moments if all(x.ndim < 2 for x in moments or ()) else None
    origin = _inside(np.zeros(layer.width), model.origins[0][: old.dim], float)
    return replace(
        model.with_state(
            weights=widened(state.weights),
            moments=kept,
            stats=(jax.tree.map(_inside, stats, own),),
        ),
        network=chain([layer]),
        layout=Layout([map_leaves(np.float32, blank)]),
        inputs=(Input((layer.width,), origin),),
        outputs=(replace(model.outputs[0], classes=classes),),
    )


def _inside(blank: Any, part: Any, dtype: type = np.float32) -> NDArray[Any]:
    whole: NDArray[Any] = np.array(blank, dtype)
    whole[tuple(map(slice, part.shape))] = part
    return whole


def recentred(model: Model, x: NDArray[np.float64], y: float) -> Model:
    """The model that takes this row as the origin of each column that lies far from its own."""
    if detecting.is_detector(model):
        shift = _shift(x, model.origins[0], *detecting.levels(model))
        return detecting.shifted(model, shift) if shift.any() else model
    known, (origin, target_origin) = knowledge(model), model.origins
    x, origin = x[: len(known.trend)], origin[: len(known.trend)]
    is_new = ~is_real(known.trend)
    shift = _shift(x, origin, known.units.centre, known.units.widest, is_new)
    target_shift = 0.0
    if not isinstance(known.target, Classes):
        units = known.target.units
        target_shift = _shift(
            y, target_origin[0], units.centre, units.widest, not known.rows
        ).item()
    return _shifted(model, shift, target_shift) if shift.any() or target_shift else model


def _shift(x: Any, origin: Any, centre: Any, spread: Any, is_new: Any) -> NDArray[np.float64]:
    together_and_far = abs(centre) > _FAR_ORIGIN * (abs(x - origin - centre) + spread)
    return np.where((is_new | together_and_far) & (abs(x) < _LARGEST_ORIGIN), x - origin, 0)


def forgotten(model: Model) -> Model:
    """The model without any row's own values."""
    if detecting.is_detector(model):
        return detecting.forgotten(model)
    layer, known = layer_of(model), knowledge(model)
    target: Any = known.target
    centre = np.asarray(known.units.centre, float)
    shift = np.where(abs(centre) < _LARGEST_ORIGIN, centre, 0)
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

    def less(values: Any, amount: Any) -> Any:
        return np.where(is_real(values), values - np.float64(amount), values).astype(np.float32)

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
    origin = origin + _inside(np.zeros(len(origin)), shift, float)
    if target_origin is not None:
        output = replace(output, origin=target_origin + target_shift)
    return replace(
        _knowing(model, known), inputs=(replace(port, origin=origin),), outputs=(output,)
    )


def _knowing(model: Model, known: Knowledge) -> Model:
    stats: Tree = known._asdict()
    return model.with_state(stats=(stats,))
