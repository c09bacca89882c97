"""The two halves of a model's update, for a training loop that the caller writes."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from dalang.nn.autodiff.gradient_check import Verdict, check_gradient
from dalang.nn.backend import runtime
from dalang.nn.backend.arrays import Tensor
from dalang.nn.backend.trees import map_leaves
from dalang.nn.inputs.batches import Batch
from dalang.nn.inputs.codec import to_batch
from dalang.nn.inputs.samples import Data, read
from dalang.nn.model.model import Model, State
from dalang.nn.optim import averaging, optimizers
from dalang.nn.optim.array_steps import require_finite
from dalang.nn.scale.preparing import for_fit, for_stream
from dalang.nn.train import configuring
from dalang.nn.train.footprint import check_batch_fits
from dalang.nn.train.step import Step, training_mode


def backward(model: Model, X: Data, Y: Data) -> Model:
    """The model holding its gradient on this batch, which its running statistics have seen."""
    runtime.start()  # it raises in a forked child
    model, samples = read(model, X, Y)
    check_batch_fits(model, samples, samples.size, "give it fewer rows at a time")
    model = for_stream(model, samples)
    step = Step.of(replace(model, optimizer=None))  # a change of optimizer needs no new program
    state = model.state._replace(moments=None, schedule=None, scheduled=None)
    gradient, changes = map_leaves(np.asarray, _backward(step)(state, to_batch(model, samples)))
    return replace(model, state=model.state._replace(**changes), grads=gradient)


def apply_gradient(model: Model) -> Model:
    """The model after its optimizer has used up the gradient that it holds."""
    runtime.start()  # it raises in a forked child
    gradient = model.grads
    model = configuring.ready(model)
    configuring.check_schedule(model)
    if model.optimizer and optimizers.averages(model.optimizer.options):
        # The gradient was taken at the model's own weights, so the step starts there.
        model = model.with_state(moments=averaging.started_anew(model.state.moments or ()))
    state = map_leaves(np.asarray, _update(Step.of(model))(model.state, gradient))
    require_finite(state.weights, gradient)
    return replace(model, state=state, steps=model.steps + 1, grads=None)


def check_model(model: Model, X: Data, Y: Data, eps: float) -> Verdict:
    """Check the gradient of the training loss, with one fixed draw of any dropout."""
    model, samples = read(model, X, Y)
    check_batch_fits(model, samples, samples.size, "a few rows are enough for the check")
    model = for_fit(model, samples, np.arange(samples.size))[0].with_state(lost=None)
    step = Step.of(model)
    state, batch = map_leaves(_widened, (model.state, to_batch(model, samples)))

    def loss(params: Any) -> Tensor:
        mode = training_mode(state)._replace(exact=True)
        given = map_leaves(jnp.asarray, (state, batch))
        return step.loss(params, given[0], mode, given[1])[0]

    # A rectifier with a zero bias, given zeros, sits exactly on its corner.
    return check_gradient(loss, model.params, eps, allow_corners=True)


def _widened(array: Tensor) -> Tensor:
    return array.astype(float) if array.dtype.kind == "f" else array


@functools.lru_cache(maxsize=64)
def _backward(step: Step) -> Callable[..., Any]:
    def run(state: State, batch: Batch) -> tuple[jax.Array, dict[str, Any]]:
        state = step.bounds.observing(state, batch)
        _, gradient, changes = step.gradient(state, batch)
        scales = {"input_scales": state.input_scales, "target_scales": state.target_scales}
        return gradient, changes | scales

    return runtime.jit(run)


@functools.lru_cache(maxsize=64)
def _update(step: Step) -> Callable[..., Any]:
    return runtime.jit(step.update)
