"""Moving a model's scaling to where its running statistics say that the data now is.

The weights make up for the move, so predictions stay. But that can leave them too large to learn,
so a model that has been lost on a feature's far values gets back the weights that it had for it.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from dalang.nn.backend.arrays import Tensor, library
from dalang.nn.model.influence import FAR, WARM_UP, YOUNG, Running
from dalang.nn.model.model import Model, State
from dalang.nn.model.scaling import Scale, scale_at
from dalang.nn.scale.absorbing import NO_CHANGE, into_first_layers, into_last_layer

_FIRST_LOOK, _LOOK_EVERY = 16, 256  # updates
_PATIENCE = 2  # looks that find it wider; a burst of far values is over by then
_SLACK = 2.0  # a unit that is off by less than this factor does no harm
_LARGE = _SLACK**2  # times their size; larger weights magnify the optimizer's noise
_CLIPPING = 1e6  # deviations; the first release gave this limit to features that it left alone
_COARSE = 4096  # spreads from the origin; further out, 32 bits lose a feature's detail

_Moved = tuple[Model, Scale, Running]


def updates_to_look(steps: int) -> int:
    """How many one-sample updates are left before the scaling is looked at again."""
    return _FIRST_LOOK - steps if steps <= _FIRST_LOOK else -steps % _LOOK_EVERY


def is_due(model: Model) -> bool:
    """Whether it is time to look at a stream's scaling, and `follow` has something to do."""
    looks = model.scaling != "off" and not updates_to_look(model.steps)
    return looks and bool(is_unsettled(model.state))


def is_unsettled(state: State) -> Any:
    """Whether the model is lost, or some units or origin no longer suit the statistics."""
    found: Any = np.False_
    for scale, now in zip(state.input_scales + state.target_scales, state.running, strict=False):
        if scale and now and state.lost is not None:
            unsuited = _is_off(scale, now, now.centre, _unit(now)) | _is_coarse(now, now.last)
            found |= unsuited.any() | (state.lost >= 1)
    return found


def follow_fit(
    model: Model, places: Mapping[int, Tensor], is_lost: Callable[[Model], bool]
) -> Model:
    """`follow` for each of these inputs and targets, at the start of a later `fit`."""
    every = {index: now for index in places.keys() - model.held if (now := model.running(index))}
    unsettled = bool(every) and bool(is_unsettled(model.state))
    narrower = any((now.floor > _SLACK * now.spread).any() for now in every.values())
    lost = (unsettled or narrower) and is_lost(model)
    if unsettled or lost:
        model = model.with_state(moments=None)  # they are of gradients in other units
    for index, now in every.items():
        if lost:  # so the earlier spread is worth nothing
            now = now._replace(floor=np.minimum(now.floor, now.spread))
            model = model.with_scaling(index, model.origins[index], model.scales[index], now)
        model = follow(model, index, places[index], lost)
    return model


def follow(model: Model, index: int, places: Tensor, lost: bool) -> Model:
    """The model with one input's or target's scaling moved.

    The rows of `places` tell where its data lies at present, and the first is its middle.
    """
    if index in model.held:
        return model
    scale, running, origin = model.scales[index], model.running(index), model.origins[index]
    assert scale and running
    places, before = places - origin, scale
    is_input = index < len(model.inputs)
    astray = lost & _is_astray(scale, running, places, is_input)
    if is_input:
        running, outgrown = _outgrowing(scale, running, lost)
        astray |= outgrown
    if astray.any():
        model, scale, running = _let_go(model, index, scale, running, astray)
    model, scale, running = _keep_up(model, index, scale, running)
    step = np.where(_is_coarse(running, places[0]), places[0], 0)
    running = running._replace(
        centre=(running.centre - step).astype(np.float32),
        last=running.last.astype(np.float32) - step.astype(np.float32),
        absorbed=running.absorbed.astype(np.float32),
    )
    scale = scale_at(origin + step, scale.mean - step, scale.std, scale.count)
    # A stored model that clips a feature does so until that feature's unit moves.
    scale = scale._replace(limit=np.where(scale.std == before.std, before.limit, scale.limit))
    return model.with_scaling(index, origin + step, scale, running)


def _keep_up(model: Model, index: int, scale: Scale, running: Running) -> _Moved:
    """Change the units that are off, as far as the weights can make up for it."""
    mean, std, is_input = running.centre, _unit(running), index < len(model.inputs)
    # A layer may be unable to shift its features, or to tell them apart.
    around = np.where(std > 0, np.hypot(std, mean - scale.mean), 0)
    alike = scale.std * np.median(around / np.where(scale.std > 0, scale.std, np.inf))
    for units in (mean, std), (scale.mean, around), (scale.mean, alike):
        moved = _with_units(scale, _is_off(scale, running, *units), *units)
        change = _change(scale, moved) if is_input else _change(moved, scale)
        if same := _absorbing(model, index, change, running):
            total = running.absorbed[0] * change + np.array([[0], [1]]) * running.absorbed
            # Learning soon regrows a last layer that has shrunk, so only its growth is kept.
            total = total if is_input else np.maximum(total * NO_CHANGE, NO_CHANGE)
            running = running._replace(absorbed=np.where(scale.std > 0, total, NO_CHANGE))
            model, scale = same, moved
            break
    return model, _with_units(scale, scale.std == 0, scale.mean, around), running


def _is_astray(scale: Scale, running: Running, places: Tensor, is_input: bool) -> Tensor:
    """Which features have gone far from where their weights were learned."""
    (gain, shift), mean, std = running.absorbed, running.centre, _unit(running)
    far = np.abs(gain * scale.standardise(places) + shift) > FAR
    stays: Tensor = (far & (np.abs(places - mean) <= FAR * std)).any(axis=0)
    return stays if is_input else stays | (gain > FAR) | _is_off(scale, running, mean, std)


def _outgrowing(scale: Scale, running: Running, lost: bool) -> tuple[Running, Tensor]:
    """Which features of an input keep widening beyond what their weights have learned.

    It is enough that the model was lost once on the way: large weights soon learn to cancel each
    other roughly, and that hides them from the loss.
    """
    unit = _unit(running)
    gain = running.absorbed[0] * unit / np.where(scale.std > 0, scale.std, np.inf)
    wider = _is_wider(scale, running, unit) & (scale.std > 0)
    waited = np.where(running.waited > 0, running.waited + wider, lost & (gain**2 > _SLACK))
    running = running._replace(waited=waited * (scale.std <= _SLACK * unit))
    # Beyond the limit of a stored model that clips, its weights have learned nothing.
    return running, wider & ((waited > _PATIENCE) & (gain > _LARGE) | (scale.limit < _CLIPPING))


def _let_go(model: Model, index: int, scale: Scale, running: Running, astray: Tensor) -> _Moved:
    """Give these features their new units, and their earlier weights."""
    gain, shift = running.absorbed
    undoing = np.where(astray, [1 / gain, -shift / gain], NO_CHANGE)
    model = (_absorbing(model, index, undoing, running) or model).with_state(moments=None)
    scale = _with_units(scale, astray, running.centre, _unit(running))
    return model, scale, running._replace(absorbed=np.where(astray, NO_CHANGE, running.absorbed))


def _absorbing(model: Model, index: int, change: Tensor, running: Running) -> Model | None:
    if model.network.keeps_units:
        return model
    if index >= len(model.inputs):
        weights = into_last_layer(model, index - len(model.inputs), change)
        return None if weights is None else model.with_state(weights=weights)
    # A feature that seldom moves says little about how large a layer's outputs are.
    common = running.moves > YOUNG
    for chosen, balance in (~common, False), (common, True):
        same = into_first_layers(model, index, np.where(chosen, change, NO_CHANGE), balance)
        if same is None:
            return None
        model = same
    return model


def _unit(running: Running) -> Tensor:
    return running.spread.clip(running.floor)


def _is_wider(scale: Scale, running: Running, std: Tensor) -> Tensor:
    """Once the weights are suspect, any growth counts: it shows that far values keep coming."""
    suspect = (running.waited > 0) & (running.absorbed[0] > _LARGE)
    return (std > _SLACK * scale.std) | suspect & (std > scale.std)


def _is_off(scale: Scale, running: Running, mean: Tensor, std: Tensor) -> Tensor:
    resized = _is_wider(scale, running, std) | (scale.std > _SLACK * std)
    return (std > 0) & (resized | (library(mean).abs(mean - scale.mean) > std))


def _is_coarse(running: Running, place: Tensor) -> Tensor:
    """Whether the origin is too far from here. A wild first sample hides all later moves."""
    size = library(place).abs
    reach = ((running.moves > 2) | (running.count > WARM_UP)) * _COARSE * running.floor
    return (size(place) > reach) & (size(place - running.centre) <= FAR * running.spread)


def _with_units(scale: Scale, chosen: Tensor, mean: Tensor, std: Tensor) -> Scale:
    mean, std = np.where(chosen, mean, scale.mean), np.where(chosen, std, scale.std)
    return scale._replace(mean=mean.astype(float), std=std.astype(float))


def _change(old: Scale, new: Scale) -> Tensor:
    """The gain and the shift that give a value in the old units from one in the new.

    A feature that starts to vary starts with no weight, unless that would leave the layer none.
    """
    unit = np.where(old.std > 0, old.std, np.inf if old.std.any() else new.std + (new.std == 0))
    gain = np.where(old.std == new.std, 1, new.std / unit)
    return np.stack([gain, (new.mean - old.mean) / unit])
