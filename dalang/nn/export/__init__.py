"""A model's prediction as an ONNX graph, for other runtimes. See docs/onnx.md."""

import contextlib
import functools
import itertools
import json
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
from jax import Array

from dalang.base.errors import DalangError
from dalang.base.wording import listing
from dalang.nn.backend import converter, runtime
from dalang.nn.backend.kernels import PORTABLE
from dalang.nn.export import ports, trial
from dalang.nn.functions.activations import name_of
from dalang.nn.inputs.checks import LARGEST
from dalang.nn.inputs.codec import in_own_units, less_origin
from dalang.nn.layers import Mode
from dalang.nn.layers.core import marker
from dalang.nn.layers.sequence.embedding import is_index
from dalang.nn.model.forward import Forward
from dalang.nn.model.model import Model
from dalang.nn.model.stepwise import Stepwise, restarted, state_of

if TYPE_CHECKING:
    from onnx import ModelProto

_LARGEST_FILE = 2e9  # bytes; ONNX's own limit is 2 GiB, and the operations need some of that
_UNCONVERTED = "`mod`, `\\`, `inv`, `det` and `svd`"


def to_onnx(model: Model, taken: Collection[str] = ()) -> "ModelProto":
    """A graph that has been seen to give what `predict` gives. It uses no name that is `taken`.

    That of a model with a state takes one step.
    """
    if model.state.weights.nbytes > _LARGEST_FILE:
        raise DalangError(
            f"an ONNX file holds {_LARGEST_FILE / 1e9:g} GB of weights, "
            f"but this model has {model.state.weights.nbytes / 1e9:.3g} GB"
        )
    runtime.start()
    converter.require_libraries()
    if state_of(model):
        return _of_one_step(restarted(model, 1), taken)
    fixed = ports.sample_shapes(model)
    if (varying := ports.with_any_length(model, fixed)) != fixed:
        with contextlib.suppress(_Unexportable):  # some layers can only be traced at one length
            return _tried(model, varying, taken)
    return _tried(model, fixed, taken)


class _Unexportable(DalangError):
    def __init__(self, model: Model, cause: str) -> None:
        layers = model.network.every_layer
        used: list[Any] = [getattr(layer, "f", layer.last_activation) for layer in layers]
        own = dict.fromkeys(name_of(function) for function in used if callable(function))
        hint = f"write {listing(own)} with simpler builtins: {_UNCONVERTED} do not convert"
        super().__init__(f"this model cannot be exported: {cause}", hint if own else None)


def _tried(model: Model, shapes: Sequence[ports.Sizes], taken: Collection[str]) -> "ModelProto":
    inputs, outputs = ports.names(model, taken)
    batches = {name: ("batch", *shape) for name, shape in zip(inputs, shapes, strict=True)}
    expected = trial.predictions(model, shapes)
    return _converted(model, batches, outputs, lambda graph: trial.agrees(model, graph, expected))


def _of_one_step(model: Model, taken: Collection[str]) -> "ModelProto":
    forward = Stepwise.of(model, logits=False)
    (name,), outputs = ports.names(model, [*taken, "state", "next_state"])
    batches: dict[str, ports.Sizes]
    batches = {name: ("batch", *forward.step), "state": ("batch", forward.needed.size)}
    agrees = functools.partial(trial.agrees_by_steps, model, forward)
    return _converted(model, batches, [*outputs, "next_state"], agrees)


def _converted(
    model: Model,
    batches: Mapping[str, ports.Sizes],
    outputs: Sequence[str],
    is_right: Callable[["ModelProto"], bool],
) -> "ModelProto":
    try:
        graph = converter.convert(lambda *given: _predict(model, given), batches, outputs)
        agrees = is_right(graph)
    except Exception as error:  # neither library has a base class for its errors
        reason = str(error).partition("\n")[0][:200]
        raise _Unexportable(model, f"it has no working form in ONNX ({reason})") from error
    if not agrees:
        raise _Unexportable(model, "in ONNX Runtime it does not give what `predict` gives")
    graph.producer_name, graph.producer_version = "dalang", ""
    for name, output in zip(outputs, model.outputs, strict=False):
        if output.classes is not None and not output.independent:
            # Labels that are numbers are whole ones.
            labels = [int(x) if isinstance(x, float) else x for x in output.classes]
            key = f"classes.{name}" if len(model.outputs) > 1 else "classes"
            graph.metadata_props.add(key=key, value=json.dumps(labels))
    return graph


def _predict(model: Model, inputs: Sequence[Array]) -> list[Array]:
    """`predict` on traced 64-bit batches, whose size is not known. A state comes last."""
    network, count = model.network, len(model.inputs)

    # Layers work with a known number of rows. In prediction, no row depends on another.
    def one_row(*row: Array) -> list[Array]:
        params, state = jax.tree.map(jnp.asarray, (model.params, model.state))
        given, sound = [], jnp.array(True)  # a file cannot refuse a sample, so it gives NaN
        for x, optional, tokens in zip(row, network.optional, network.index_counts, strict=False):
            lacking = optional & jnp.isnan(x).all()
            fits = abs(x) < LARGEST if tokens in (None, jnp.inf) else is_index(x, tokens)
            sound &= lacking | fits.all()
            given.append(marker.without(x, lacking)[None])
        if len(row) == count:
            outputs, _ = Forward.of(model, logits=False).run(params, state, Mode(), given)
        else:
            found, after = Stepwise.of(model, logits=False).after(
                params, state, row[1], given[0][0]
            )
            return [
                *(jnp.where(sound, x[0], jnp.nan) for x in found),
                jnp.where(sound, after, row[1]),
            ]
        return [jnp.where(sound, out[0], jnp.nan) for out in outputs]

    pairs = itertools.zip_longest(inputs, model.origins[:count])
    narrowed = [less_origin(x, origin).astype("f4") for x, origin in pairs]
    before = PORTABLE.set(True)
    try:
        with jax.enable_x64(False):
            outputs = jax.vmap(one_row)(*narrowed)
    finally:
        PORTABLE.reset(before)
    parts = itertools.zip_longest(outputs, model.state.target_scales, model.origins[count:])
    return [in_own_units(out.astype("float64"), scale, origin) for out, scale, origin in parts]
