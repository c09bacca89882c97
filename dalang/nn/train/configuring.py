"""Setting how a model learns: its loss, optimizer, penalties and clipping."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from dalang.base.errors import DalangError, refuse_given
from dalang.nn.backend.trees import leaves
from dalang.nn.functions.losses import CLASSIFYING, Loss, takes_labels
from dalang.nn.inputs.samples import by_name
from dalang.nn.layers import Shape
from dalang.nn.layers.core.updates import SelfTaught
from dalang.nn.model import scaling
from dalang.nn.model.components import is_pca
from dalang.nn.model.model import Model, Output
from dalang.nn.model.replay import Replay
from dalang.nn.optim import optimizers
from dalang.nn.optim.array_steps import starter
from dalang.nn.optim.optimizers import Optimizer
from dalang.nn.optim.schedules import ReduceOnPlateau, Schedule

DEFAULT_MEMORY = 1000


def configure(
    model: Model,
    *,
    optimizer: Optimizer | None = None,
    lr: float | Schedule | None = None,
    loss: Loss | Mapping[str, Loss] | None = None,
    loss_weights: Mapping[str, float] | None = None,
    l1: float | None = None,
    l2: float | None = None,
    clip_norm: float | None = None,
) -> Model:
    """The model with each setting that is given as its own. A `clip_norm` of 0 ends clipping."""
    restraints: dict[str, Any] = {"l1": l1, "l2": l2, "clip_norm": clip_norm}
    refuse_settings(model, loss=loss)
    if not model.layout.size:
        refuse_settings(model, optimizer=optimizer, lr=lr, **restraints)
    if lr is not None:
        plain = optimizers.optimizer("sgd", lr, momentum=0.0, nesterov=False)
        optimizer = replace(optimizer or model.optimizer or plain, schedule=plain.schedule)
    if optimizer is not None:
        model = _with_optimizer(model, optimizer)
    if loss is not None:
        model = _with_loss(model, loss)
    if loss_weights is not None:
        model = _with_loss_weights(model, loss_weights)
    given = {name: value for name, value in restraints.items() if value is not None}
    return replace(model, restraints=model.restraints._replace(**given))


def with_replay(model: Model, draws: int | None, memory: int | None) -> Model:
    """The model with each of these that is given as its own. No draws turn replay off."""
    refuse_settings(model, replay=draws, memory=memory)
    own = model.replay or Replay(0, DEFAULT_MEMORY)
    if draws is None and memory is not None and not own.draws:
        raise DalangError("`memory` has no effect without replay", "add replay = 8")
    draws = own.draws if draws is None else draws
    return replace(model, replay=own.resized(draws, memory or own.memory) if draws else None)


def refuse_settings(model: Model, **settings: object) -> None:
    """Raise if any is given for a model that learns in a way of its own."""
    if is_pca(model):
        refuse_given(settings, f"has no effect on an {model.kind}, which takes no gradient steps")
    if isinstance(model.layers[0], SelfTaught):
        way = "learns each row once, with a loss and a memory of its own"
        refuse_given(settings, f"cannot be set for a {model.kind}, which {way}")


def ready(model: Model) -> Model:
    """The model with an optimizer whose state has been started, so that it can take a Step."""
    if is_pca(model) or (not model.layout.size and isinstance(model.layers[0], SelfTaught)):
        return model
    if model.optimizer is None:
        model = _with_optimizer(model, optimizers.DEFAULT)
    if not model.layout.size:
        raise DalangError("this model has no parameters to train", "add a dense_layer")
    if model.state.moments is not None:
        return model
    assert model.optimizer is not None
    if not (weights := model.unfrozen.taken(model.state.weights)).size:
        raise DalangError(
            "all of this model's parameters are frozen, so it has nothing to train",
            "unfreeze(model, -1) frees its last layer, and add_head gives it a new one",
        )
    start = starter(model.optimizer.kind, model.optimizer.options, weights.size)[1]
    return model.with_state(moments=tuple(map(np.asarray, leaves(start(weights)))))


def check_schedule(model: Model) -> None:
    """Raise unless the rate can follow its schedule outside a `fit`. Give it a `ready` model."""
    if model.optimizer is None or (numbers := model.state.schedule) is None:
        return
    if isinstance(schedule := model.optimizer.schedule, ReduceOnPlateau) or np.inf in numbers:
        raise DalangError(
            f"this `{schedule.kind}` follows the epochs of a `fit`, and there are none here",
            f"keep its rate with model.compile(lr = {numbers[0]:g}), "
            "or give that a step_decay, or a cosine_decay with `steps`",
        )


def _with_optimizer(model: Model, optimizer: Optimizer) -> Model:
    before = model.optimizer
    model = replace(model, optimizer=optimizer)
    if before is None or before.schedule != optimizer.schedule:
        model = restart_schedule(model)
    kept = model.state.moments
    if kept is None or (before and before.kind != optimizer.kind):
        return model.with_state(moments=None)
    if before and before.options != optimizer.options:
        # An option may add or remove state, as momentum does.
        fresh = ready(model.with_state(moments=None))
        if [x.shape for x in fresh.state.moments or ()] != [x.shape for x in kept]:
            return fresh
    return model


def restart_schedule(model: Model, updates_in_fit: int | None = None) -> Model:
    assert model.optimizer is not None
    numbers = model.optimizer.schedule.numbers(updates_in_fit)
    return model.with_state(schedule=numbers, scheduled=np.array(0, np.int32))


def _with_loss(model: Model, loss: Loss | Mapping[str, Loss]) -> Model:
    names = model.network.output_names
    each = loss if isinstance(loss, Mapping) else dict.fromkeys(names, loss)
    losses: tuple[Any, ...] = by_name(names, each, "loss")
    shapes = model.network.out_shapes([port.shape for port in model.inputs])
    outputs = tuple(
        replace(_output_with_loss(old, own, shape), weight=old.weight)
        for old, own, shape in zip(model.outputs, losses, shapes, strict=True)
    )
    for own, ending in zip(losses, model.network.endings, strict=True):
        last = model.layers[ending[0]].last_activation if ending else None
        if own == "poisson" and last not in ("exp", "softplus"):
            raise DalangError(
                'the loss "poisson" needs outputs above 0',
                'end the model with the activation "exp", or give the loss to fit_table',
            )
    if model.replay and [o.classes for o in outputs] != [o.classes for o in model.outputs]:
        model = replace(model, replay=model.replay.emptied())  # its targets meant something else
    model = replace(model, outputs=outputs)
    for index, output in enumerate(outputs, len(model.inputs)):
        bounded = model.network.bounded[index - len(model.inputs)]
        if output.classes is not None and (model.scales[index] or model.running(index)):
            model = model.with_scaling(index, None, None, None)
        elif not (output.classes or bounded or model.scaling == "off" or model.scales[index]):
            model = model.with_scaling(index, None, scaling.blank(target=True), None)
    return model


def _with_loss_weights(model: Model, given: Mapping[str, float]) -> Model:
    names = model.network.output_names
    if len(names) < 2:
        raise DalangError("`loss_weights` weighs several outputs, but this model has one")
    weights: tuple[Any, ...] = by_name(
        names, {**dict.fromkeys(names, 1.0), **given}, "`loss_weights`"
    )
    if not any(weights):
        raise DalangError("`loss_weights` gives every output 0, so nothing would be learned")
    pairs = zip(model.outputs, weights, strict=True)
    return replace(model, outputs=tuple(replace(port, weight=own) for port, own in pairs))


def _output_with_loss(output: Output, loss: Loss, shape: Shape) -> Output:
    if not isinstance(loss, str):
        if output.classes is None and takes_labels(loss, shape):
            output = _output_with_loss(output, "cross_entropy", shape)
        return replace(output, loss=loss)
    if loss not in CLASSIFYING:
        return Output(loss, origin=output.origin)
    width = shape[-1] if shape else None
    if width is None:
        raise DalangError(f'"{loss}" needs a known number of outputs', "end with a dense_layer")
    if loss == "cross_entropy" and width == 1:
        raise DalangError(
            '"cross_entropy" needs one output for each class, but this model has a single output',
            'use loss = "binary_cross_entropy", or build it with one output a class',
        )
    if loss == "binary_cross_entropy" and width > 1:
        return Output(loss, classes=(0.0, 1.0), independent=True)
    count = max(width, 2)
    keeps_labels = output.classes is not None and not output.independent
    return replace(output, loss=loss) if keeps_labels else Output(loss, (None,) * count)
