"""The compiled prediction, which reads the caller's 64-bit rows once.

In that pass it subtracts the origins, narrows and scales. A value that is missing, infinite or too
large becomes NaN, and so does an output of its row.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from dalang.nn.backend import hoisting, placement, programs, runtime
from dalang.nn.backend.arrays import Tensor
from dalang.nn.backend.kernels import UNSPLIT_LOOPS, compiler_options
from dalang.nn.inputs.checks import LARGEST
from dalang.nn.inputs.codec import less_origin
from dalang.nn.layers import Activate, BatchNorm, Dense, Dropout, LayerNorm, Mode, Tree
from dalang.nn.model.forward import Forward
from dalang.nn.model.model import Model, State, bare_state
from dalang.nn.model.network import Network
from dalang.nn.model.replay import Shapes

_PASSING_NAN_ON = (Activate, BatchNorm, Dense, Dropout, LayerNorm)

Units: TypeAlias = list[tuple[Tensor, Tensor] | None]
"""For each output, what it is multiplied by and what is then added."""


class Constants(NamedTuple):
    """What a prediction reads of a model."""

    params: Sequence[Tree]
    """Apart, since a program would copy each layer's out of the one vector at every call."""
    state: State
    origins: Sequence[Any]
    products: Sequence[Array] = ()
    """What `of_weights` gives, for one size of block."""

    @staticmethod
    def of(model: Model, state: State) -> "Constants":
        params = model.layout.split(np.asarray(state.weights))
        origins = [port.origin for port in model.inputs]
        return Constants(params, bare_state(state.stats, state.input_scales), origins)


def units_of(model: Model, state: State, *, own: bool) -> Units:
    """The targets' `own` units, or else neutral ones of their shapes, which share the program."""
    found: Units = []
    for scale, port in zip(state.target_scales, model.outputs, strict=True):
        if scale is None and port.origin is None:
            found.append(None)
            continue
        gain = np.asarray(1.0 if scale is None else scale.std, float)
        shift = np.asarray(0.0 if scale is None else scale.mean, float)
        shift = shift if port.origin is None else shift + port.origin
        found.append((gain, shift) if own else (np.ones_like(gain), np.zeros_like(shift)))
    return found


@programs.shared
def _layers(forward: Forward) -> Callable[..., Any]:
    """`of_weights` keeps this, so that the program which follows need not trace it again."""

    def run(own: tuple[Sequence[Tree], State], inputs: Sequence[Array]) -> list[Array]:
        return list(forward.run(*own, Mode(), inputs)[0])

    return jax.jit(run, inline=True)


def _block(
    forward: Forward, constants: Constants, units: Units, inputs: Sequence[Array]
) -> list[Array]:
    narrowed = [
        jnp.where(abs(x) < LARGEST, less_origin(x, origin), jnp.nan).astype("float32")
        for x, origin in zip(inputs, constants.origins, strict=True)
    ]
    with jax.enable_x64(False):
        given = (constants.params, constants.state), narrowed
        layers, made = _layers(forward), constants.products
        outputs = hoisting.reusing(made, layers, *given) if made else layers(*given)
        if not _passes_nan_on(forward.network):
            spoiled = _have_nan(narrowed).reshape(-1, *[1] * (outputs[0].ndim - 1))
            outputs[0] = jnp.where(spoiled, jnp.nan, outputs[0])
    pairs = zip(outputs, units, strict=True)
    return [out if own is None else out * own[0] + own[1] for out, own in pairs]


def _passes_nan_on(network: Network) -> bool:
    """Whether a NaN is sure to reach an output. Looking for it would slow these by a quarter."""
    plain = all(isinstance(layer, _PASSING_NAN_ON) for layer in network.layers)
    return plain and len(network.input_names) == 1 and not network.may_give_nan


def _have_nan(inputs: Sequence[Array]) -> Array:
    """For each row. A product is XLA's quickest sum, and with so small a factor none overflows."""
    rows = [x.reshape(len(x), -1) for x in inputs]
    return jnp.isnan(sum(x @ jnp.full(x.shape[1], 2.0**-64) for x in rows))


@programs.shared
def of_weights(forward: Forward, device: Any, shapes: Shapes) -> Callable[..., Any]:
    """From the Constants, it gives their `products` for blocks of these shapes."""
    layers, inputs = _layers(forward), [jax.ShapeDtypeStruct(x, "float32") for x in shapes]

    def run(constants: Constants) -> list[Array]:
        with jax.enable_x64(False):
            return hoisting.products(layers, (constants.params, constants.state), inputs)

    return _compiled(run, device)


@programs.shared
def one_block(forward: Forward, device: Any) -> Callable[..., Any]:
    """Takes the Constants, the Units and the inputs. Call it with 64 bits enabled."""
    return _compiled(functools.partial(_block, forward), device)


@programs.shared
def many_blocks(forward: Forward, device: Any, shapes: Shapes, most: int) -> Callable[..., Any]:
    """As `one_block`, for up to `most` blocks of these shapes, in a window for each input.

    Its last argument tells how many blocks there are, and then where they start in each window.
    """

    def run(constants: Constants, units: Units, windows: Sequence[Array], places: Array) -> Any:
        @functools.partial(jax.jit, inline=True)  # so that it is traced only once
        def block(index: Array) -> list[Array]:
            parts = zip(windows, places[1:], shapes, strict=True)
            return _block(forward, constants, units, [_part(*part, index) for part in parts])

        def advance(index: Array, outputs: list[Array]) -> list[Array]:
            return [_put(*pair, index) for pair in zip(outputs, block(index), strict=True)]

        shaped = jax.eval_shape(block, zero := np.int32(0))
        blanks = [jnp.empty(most * out.size, out.dtype) for out in shaped]
        outputs = jax.lax.fori_loop(zero, places[0], advance, blanks)
        return [x.reshape(-1, *out.shape[1:]) for x, out in zip(outputs, shaped, strict=True)]

    return _compiled(run, device)


def _part(window: Array, place: Array, shape: tuple[int, ...], index: Array) -> Array:
    size = math.prod(shape)
    start = [place + index * size]
    return jax.lax.dynamic_slice(window, start, [size], allow_negative_indices=False).reshape(shape)


def _put(vector: Array, part: Array, index: Array) -> Array:
    start = [index * part.size]
    return jax.lax.dynamic_update_slice(vector, part.ravel(), start, allow_negative_indices=False)


def _compiled(function: Callable[..., Any], device: Any) -> Callable[..., Any]:
    with placement.on(device):
        options = compiler_options(UNSPLIT_LOOPS)  # each core has a call of its own
    return runtime.jit(function, compiler_options=options)
