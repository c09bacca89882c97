"""A prediction as a pure function of a model's arrays, which all its snapshots share."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from dalang.base.errors import DalangError
from dalang.base.wording import listing
from dalang.nn.backend import programs, runtime
from dalang.nn.backend.arrays import Tensor
from dalang.nn.backend.kernels import IN_ONE_PIECE, PORTABLE
from dalang.nn.backend.trees import Layout, join, map_leaves
from dalang.nn.inputs.codec import less_origin
from dalang.nn.inputs.samples import Data, by_name, read_inputs
from dalang.nn.layers import Mode, Shape
from dalang.nn.model.forward import Forward
from dalang.nn.model.model import Input, Model, Output, bare_state
from dalang.nn.predict import prediction


def arrays_of(model: Model) -> dict[str, Any]:
    """All that a prediction reads and that learning changes."""
    fixed = {"stats": model.state.stats, "scales": model.scales, "origins": model.origins}
    return {"layers": model.params, "fixed": fixed}


def function_of(model: Model, *, proba: bool) -> Callable[..., Any]:
    """`predict` or `predict_proba`, from `arrays_of(model)` and X."""
    shapes = tuple(port.shape for port in model.inputs)
    outputs = tuple(replace(port, origin=None) for port in model.outputs)
    return _function(Forward.of(model, logits=proba), shapes, outputs, proba)


def predict_traced(model: Model, X: Data, *, proba: bool) -> Any:
    """The same inside a function that JAX is tracing.

    It is recorded as one call of a kept function on one vector. So a trace with another snapshot
    does the same work, and can use the same compiled program.
    """
    arrays, manner = arrays_of(model), (PORTABLE.get(), IN_ONE_PIECE.get())
    program = _from_vector(function_of(model, proba=proba), Layout(arrays), manner)
    return program(join(np, arrays), X)


def with_inputs(row: Tensor, inputs: Mapping[int, Tensor]) -> jax.Array:
    """Copies of a row, with these numbers in their places. A vector has one for each copy."""
    counts = {x.size for x in inputs.values() if x.ndim} or {1}
    if len(counts) > 1:
        raise DalangError(f"the columns of X differ in length: {listing(map(str, sorted(counts)))}")
    rows = jnp.tile(jnp.asarray(row, float), (*counts, 1))
    for place, x in inputs.items():
        rows = rows.at[:, place].set(x)
    return rows


@programs.shared
def _from_vector(function: Callable[..., Any], layout: Layout, _: object) -> Callable[..., Any]:
    return runtime.jit(lambda vector, X: function(layout.split(vector), X))


@programs.shared
def _function(
    forward: Forward, shapes: tuple[Shape, ...], outputs: tuple[Output, ...], proba: bool
) -> Callable[..., Any]:
    count = len(shapes)

    def predict(arrays: dict[str, Any], X: Data) -> Any:
        arrays = map_leaves(lambda leaf: jnp.asarray(leaf, float), arrays)
        fixed = jax.lax.stop_gradient(arrays["fixed"])
        scales, origins = fixed["scales"], fixed["origins"]
        state = bare_state(fixed["stats"], scales[:count])._replace(target_scales=scales[count:])
        ends = zip(outputs, origins[count:], strict=True)
        model = Model(
            kind="graph",
            network=forward.network,
            layout=forward.layout,
            inputs=tuple(map(Input, shapes, origins)),
            outputs=tuple(replace(port, origin=origin) for port, origin in ends),
            state=state,
        )
        given = by_name(model.network.input_names, X, "X")
        blanks = read_inputs(model, map_leaves(lambda x: np.zeros(x.shape), X))
        parts = zip(given, blanks, origins, strict=False)
        inputs = [less_origin(jnp.asarray(x, float).reshape(to.shape), at) for x, to, at in parts]
        found, _ = forward.run(arrays["layers"], state, Mode(), inputs)
        if proba:
            return prediction.by_classifier(model, prediction.probabilities, found)
        return prediction.restored(model, found)

    return predict
