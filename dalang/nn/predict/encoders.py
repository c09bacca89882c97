"""Using a model that has a code: encoding, decoding, and measuring what is lost on the way."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.wording import counted, sizes
from dalang.nn.backend.trees import Layout, join
from dalang.nn.inputs.samples import Data, read_inputs
from dalang.nn.layers import Pca
from dalang.nn.model.model import Input, Model, Output
from dalang.nn.model.network import chain
from dalang.nn.predict.prediction import predict

Values = NDArray[np.float64]

_UNSEEN_DEVIATIONS = 1000.0  # what it counts as when a channel that never varied does


def encode(model: Model, X: Data) -> Values:
    (batch,) = read_inputs(_require_code(model), X)
    return _as_given(predict(encoder(model), batch), X, batch)


def decode(model: Model, Z: Values) -> Values:
    half = decoder(model)
    (width,) = half.inputs[0].shape
    if Z.ndim > 2 or (Z.shape[-1:] != (width,) and (width != 1 or Z.ndim == 2)):
        raise DalangError(
            f"this model's code has {counted(width or 0, 'value')}, "
            f"but Z has size {sizes(Z.shape) or 1}",
            "give one code as a Vector, or many as the rows of a Matrix",
        )
    if not np.isfinite(Z).all():
        raise DalangError("Z has NaN or Inf in it")
    (batch,) = read_inputs(half, Z.reshape(-1, width or 1))
    return _as_given(predict(half, batch), Z, batch)


def reconstruction_error(model: Model, X: Data) -> Values:
    """Each sample's mean squared error, in each channel's deviations if the model scales."""
    if not _require_code(model).network.rebuilds:
        raise DalangError(
            f"a {model.kind} does not rebuild its input, so it has no reconstruction error",
            "evaluate(model, X, Y) scores it",
        )
    (batch,) = read_inputs(model, X)
    errors = predict(model, batch).reshape(batch.shape) - batch
    scale, origin = model.state.target_scales[0], model.outputs[0].origin
    if scale is not None and origin is not None:
        departs = ~np.isclose(batch, origin + scale.mean, rtol=1e-12, atol=0)
        errors = np.divide(errors, scale.std, out=_UNSEEN_DEVIATIONS * departs, where=scale.std > 0)
    errors = errors.reshape(len(batch), -1)
    return _as_given(np.einsum("ij,ij->i", errors, errors) / errors.shape[1], X, batch)


def _kept(make: Callable[[Model], Model]) -> Callable[[Model], Model]:
    """Keep the result with the model, since making it takes longer than encoding a sample."""

    @functools.wraps(make)
    def kept(model: Model) -> Model:
        if make.__name__ not in (held := vars(model)):
            held[make.__name__] = make(model)
        half: Model = held[make.__name__]
        return half

    return kept


@_kept
def encoder(model: Model) -> Model:
    """The model up to its code."""
    half = _half(model, slice(_require_code(model).network.code), "encode")
    return replace(half.with_state(target_scales=(None,)), outputs=(Output(),))


@_kept
def decoder(model: Model) -> Model:
    """The model from its code on."""
    code = encoder(model).network.out_shapes([model.inputs[0].shape])[0]
    half = _half(model, slice(model.network.code, None), "decode")
    return replace(half.with_state(input_scales=(None,)), inputs=(Input(code),))


def _half(model: Model, places: slice, does: Any) -> Model:
    layers = model.layers[places]
    if isinstance(first := model.layers[0], Pca):  # both of its halves use the same axes
        layers, places = (replace(first, does=does),), slice(1)
    params = model.params[places]
    state = model.state._replace(weights=join(np, params), stats=model.state.stats[places])
    return replace(model, network=chain(layers), layout=Layout(params), state=state)


def _require_code(model: Model) -> Model:
    if model.network.code is None:
        raise DalangError(
            f"this {model.kind} has no code",
            "incremental_pca, autoencoder and forecaster make models that have one",
        )
    if model.solved and not model.steps:
        raise DalangError(
            f"this {model.kind} has seen no sample, so it does not know their size",
            "call `fit` or `learn_one` first",
        )
    return model


def _as_given(result: Values, given: Any, batch: Values) -> Values:
    """The result without its sample axis, if what was given had none."""
    shape = np.shape(given)
    lone = len(batch) == 1 and (shape[:1] != (1,) or shape == batch.shape[1:])
    return result[0] if lone else result
