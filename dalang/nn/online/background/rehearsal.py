"""Before a Learner starts: compile all that it will run, and see that its budget can be met.

Tracing on the Learner's thread would hold Python's lock, and so the caller, for milliseconds.
"""

import contextlib
import functools
import math
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.nn.inputs.codec import flat
from dalang.nn.inputs.samples import read
from dalang.nn.layers import Shape
from dalang.nn.model.model import Model, Output
from dalang.nn.model.replay import Shapes
from dalang.nn.online import one_sample
from dalang.nn.online.runner import Runner
from dalang.nn.predict.prediction import named
from dalang.nn.train import configuring

_ROUNDS = 8  # the best one counts, so that a passing disturbance refuses nothing
_CALLS_A_ROUND, _SECONDS_A_ROUND = 200, 0.15


def rehearse(
    model: Model, example: tuple[Any, Any] | None, protect: bool, budget_ms: float | None
) -> None:
    example = example or blank_example(model)
    if example is None:
        if budget_ms is None:
            return
        raise DalangError(
            "a budget needs the size of a sample, which this model cannot know before it sees one",
            "add example = (x, y)",
        )
    x = example[0]
    labelled, sample = read(model, *example, one=True)
    if budget_ms is not None and not all(part.size for part in sample.inputs):
        raise DalangError(
            "a budget needs the size of a sample, but the example has none for one of its inputs",
            "give an example that has every input",
        )
    configuring.ready(model.with_state(moments=None))  # rescaling may start the optimizer again
    scored = is_scored(labelled, sample.shapes)
    runner = Runner(labelled, sample, protected=protect, predicts=scored)
    row = flat((*sample.inputs, *sample.targets))

    def learn() -> None:
        rows = row.repeat(runner.room, axis=0)
        runner.learn(rows, ahead=rows[:, :-1] if scored else None)

    for _ in range(2):
        learn()
        for stage in (model, runner.model):  # scaling takes its shape from the first sample
            one_sample.predict_one(stage, x)
    if budget_ms is not None:
        require_budget(budget_ms, functools.partial(one_sample.predict_one, runner.model, x), learn)


def is_scored(model: Model, shapes: Shapes) -> bool:
    """Whether each sample is predicted before it is learned: a Vector, for one number or label."""
    network = model.network
    if len(shapes) > 2 or network.input_names[0] or network.output_names[0]:
        return False
    is_plain = not (network.reads_raw or network.may_give_nan or model.outputs[0].independent)
    return is_plain and len(shapes[0]) == 1 and math.prod(shapes[1]) == 1


def require_budget(
    budget_ms: float, predict: Callable[[], object], learn: Callable[[], object]
) -> None:
    if (taken := _p99_ms(predict, learn, budget_ms)) > budget_ms:
        raise DalangError(
            f"budget_ms = {budget_ms:g} cannot be met: while this model is learning, "
            f"one prediction in a hundred takes {taken:.2g} ms",
            "raise the budget, or use a smaller model",
        )


def blank_example(model: Model) -> tuple[Any, Any] | None:
    """A sample of zeros, if the model knows its sizes. Tokens and masks are 1, as 0 is padding."""
    shapes: list[Any] = [_known_shape(model, index) for index in range(len(model.inputs))]
    if any(not shape or None in shape for shape in shapes):
        return None
    names, counts = model.network.input_names, model.network.index_counts
    inputs = [np.full(x, float((n or 0) > 1)) for x, n in zip(shapes, counts, strict=True)]
    targets = list(map(blank_target, model.outputs, model.network.out_shapes(shapes)))
    return dict(zip(names, inputs, strict=True)) if names[0] else inputs[0], named(model, targets)


def _known_shape(model: Model, index: int) -> Shape:
    """An input's shape, with its width if the layers leave just one."""
    shapes = [port.shape for port in model.inputs]
    if (own := shapes[index])[-1:] != (None,):
        return own
    layers = model.network.every_layer
    widths = {getattr(layer, name, 1) for layer in layers for name in ("in_dim", "dim")}
    fitting = []
    for width in (*widths, max(widths) + 1):
        shapes[index] = (*own[:-1], width)
        with contextlib.suppress(DalangError):
            model.network.shapes(shapes)
            fitting.append(shapes[index])
    return fitting[0] if len(fitting) == 1 else own


def blank_target(output: Output, shape: Any) -> Any:
    if output.classes is None or output.independent:
        return np.zeros(shape)
    return np.full(shape[:-1], next((x for x in output.classes if x is not None), 0.0))


def _p99_ms(predict: Callable[[], object], learn: Callable[[], object], enough: float) -> float:
    """The 99th percentile of `predict` while another thread does nothing but `learn`."""
    done = threading.Event()

    def keep_learning() -> None:
        while not done.is_set():
            learn()

    busy = threading.Thread(target=keep_learning, name="rehearsal", daemon=True)
    best = np.inf
    busy.start()
    try:
        for _ in range(_ROUNDS):
            ticks = [time.perf_counter()]
            while len(ticks) <= _CALLS_A_ROUND and ticks[-1] - ticks[0] < _SECONDS_A_ROUND:
                predict()
                ticks.append(time.perf_counter())
            if (best := min(best, 1000 * float(np.percentile(np.diff(ticks), 99)))) <= enough:
                break
    finally:
        done.set()
        busy.join()
    return best
