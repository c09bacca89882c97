"""A model's prediction as an ONNX graph, for other runtimes. See docs/onnx.md."""

import contextlib
import json
from collections.abc import Collection, Sequence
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

if TYPE_CHECKING:
    from onnx import ModelProto

_LARGEST_FILE = 2e9  # bytes; ONNX's own limit is 2 GiB, and the operations need some of that
_UNCONVERTED = "`mod`, `\\`, `inv`, `det` and `svd`"


def to_onnx(model: Model, taken: Collection[str] = ()) -> "ModelProto":
    """A graph that has been seen to give what `predict` gives. It uses no name that is `taken`."""
    if model.state.weights.nbytes > _LARGEST_FILE:
        raise DalangError(
            f"an ONNX file holds {_LARGEST_FILE / 1e9:g} GB of weights, "
            f"but this model has {model.state.weights.nbytes / 1e9:.3g} GB"
        )
    runtime.start()
    converter.require_libraries()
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
    try:
        graph = converter.convert(lambda *given: _predict(model, given), batches, outputs)
        agrees = trial.agrees(model, graph, expected)
    except Exception as error:  # neither library has a base class for its errors
        reason = str(error).partition("\n")[0][:200]
        raise _Unexportable(model, f"it has no working form in ONNX ({reason})") from error
    if not agrees:
        raise _Unexportable(model, "in ONNX Runtime it does not give what `predict` gives")
    graph.producer_name, graph.producer_version = "dalang", ""
    for name, output in zip(outputs, model.outputs, strict=True):
        if output.classes is not None and not output.independent:
            # Labels that are numbers are whole ones.
            labels = [int(x) if isinstance(x, float) else x for x in output.classes]
            key = f"classes.{name}" if len(outputs) > 1 else "classes"
            graph.metadata_props.add(key=key, value=json.dumps(labels))
    return graph


def _predict(model: Model, inputs: Sequence[Array]) -> list[Array]:
    """`predict` on traced 64-bit batches, whose size is not known."""
    network, forward = model.network, Forward.of(model, logits=False)

    # Layers work with a known number of rows. In prediction, no row depends on another.
    def one_row(*row: Array) -> list[Array]:
        params, state = jax.tree.map(jnp.asarray, (model.params, model.state))
        given, sound = [], jnp.array(True)  # a file cannot refuse a sample, so it gives NaN
        for x, optional, count in zip(row, network.optional, network.index_counts, strict=True):
            lacking = optional & jnp.isnan(x).all()
            fits = abs(x) < LARGEST if count in (None, jnp.inf) else is_index(x, count)
            sound &= lacking | fits.all()
            given.append(marker.without(x, lacking)[None])
        outputs, _ = forward.run(params, state, Mode(), given)
        return [jnp.where(sound, out[0], jnp.nan) for out in outputs]

    pairs = zip(inputs, model.inputs, strict=True)
    narrowed = [less_origin(x, port.origin).astype("f4") for x, port in pairs]
    before = PORTABLE.set(True)
    try:
        with jax.enable_x64(False):
            outputs = jax.vmap(one_row)(*narrowed)
    finally:
        PORTABLE.reset(before)
    parts = zip(outputs, model.state.target_scales, model.outputs, strict=True)
    return [in_own_units(out.astype("float64"), scale, port.origin) for out, scale, port in parts]
