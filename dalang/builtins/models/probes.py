"""Telling a model's functions by their results, since a model file holds none of their code.

They are run on NumPy's 64-bit numbers, so that JAX has no part in the record. Files hold what
`_inputs` and `_digest` lead to: those two must never change.
"""

import contextlib
import dataclasses
import io
import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.base.random import Generator
from dalang.interp.binding.context import ACTIVE, context
from dalang.interp.tracing.traced import CALLS, Traced
from dalang.nn.autodiff.gradients import in_64_bits
from dalang.nn.backend.trees import leaves, map_leaves
from dalang.nn.layers import Custom, Layer
from dalang.nn.model.forward import Forward
from dalang.nn.model.model import Model

Arguments: TypeAlias = list[Any]
"""A function's arguments, with a shape such as "1x4" in the place of each array."""

_RANGES = ((-1, 1), (0, 1), (-4, 4), None, (-30, 30), (-0.05, 0.05), (0, 10), (-1000, 1000))
_MOST_TRIALS = 32
_FEWEST_POINTS = 16  # in a trial; a function of fewer numbers is called several times
_MOST_DRAWN = 1 << 20  # numbers, beyond which each range is tried just once
_SUMS = 4
_ROWS = 3  # that a loss is given
_STAND_INS = (12, 120)  # for sizes that are still unknown
_TOLERANCE = 1e-5
_NUDGES = 1 + np.linspace(-1e-7, 1e-7, 8)  # as much as a 32-bit rounding


def probes_of(model: Model) -> list[dict[str, Any]]:
    """What each of the script's functions in a model gives for some fixed arguments."""
    layers = model.network.every_layer
    guesses = [(f, _guesses(layer)) for layer in layers if _is_own(f := _function_of(layer))]
    if not guesses and not any(_is_own(output.loss) for output in model.outputs):
        return []
    with _quietly():
        calls, out_shapes = _rehearsed(model, layers)
        seen = {function.name for function, _ in calls}
        uses = [(f, [arguments]) for f, arguments in calls if any(f == own for own, _ in guesses)]
        uses += [(f, choices) for f, choices in guesses if f.name not in seen]
        for output, shape in zip(model.outputs, out_shapes, strict=True):
            loss: Any = output.loss
            out, labels = _written((_ROWS, *shape)), _written((_ROWS, *shape[:-1]))
            labelled = output.classes is not None and not output.independent and shape[-1] != 1
            uses += [(loss, [[labels if labelled else out, out]])] if _is_own(loss) else []
        distinct = {(f.name, repr(choices)): (f, choices) for f, choices in uses}
        return [probe for use in distinct.values() if (probe := _probe(*use))]


def require_same_results(probes: list[dict[str, Any]], functions: Mapping[str, Traced]) -> None:
    for probe in probes:
        name, arguments = probe["function"], probe["arguments"]
        with _quietly():
            trials = zip(range(_MOST_TRIALS), probe["results"], strict=False)
            same = all(_agrees(functions[name], arguments, *trial) for trial in trials)
        if not same:
            raise DalangError(
                f"this `{name}` gives other results than the one that the model was saved with",
                "hand back the same function, with the same values in the variables that it reads",
            )


def _is_own(function: Any) -> bool:
    return isinstance(function, Traced) and not hasattr(function.function, "builtin")


def _function_of(layer: Layer) -> Any:
    return layer.f if isinstance(layer, Custom) else layer.last_activation


def _written(shape: tuple[int, ...]) -> str:
    return "x".join(map(str, shape))


def _sizes(written: str) -> list[int]:
    return [int(size) for size in written.split("x") if size]


def _count(shapes: Any) -> int:
    return sum(math.prod(_sizes(shape)) for shape in leaves(shapes))


def _widths(layer: Layer) -> list[int]:
    """The sizes that a layer's own arguments suggest for its input."""
    if isinstance(layer, Custom):
        return [size for leaf in leaves(layer.params.tree) for size in leaf.shape]
    return [layer.in_width] if layer.in_width else []


def _guesses(layer: Layer) -> list[Arguments]:
    """What its function may be given, for a model that cannot run before it has seen data."""
    if not isinstance(layer, Custom):
        width = getattr(layer, "out_dim", getattr(layer, "out_channels", _STAND_INS[0]))
        return [[_written((1, width))]]
    params = map_leaves(lambda leaf: _written(leaf.shape), layer.params.tree)
    return [[_written((1, width)), params] for width in (*_widths(layer), *_STAND_INS)]


def _rehearsed(
    model: Model, layers: Sequence[Layer]
) -> tuple[list[tuple[Traced, Arguments]], list[tuple[int, ...]]]:
    """The calls that a prediction makes, if one can be made, and a sample's output shapes."""
    calls: list[tuple[Traced, tuple[Any, ...]]] = []
    known = model.network.out_shapes([port.shape for port in model.inputs])
    out_shapes = [tuple(size or _STAND_INS[0] for size in shape) for shape in known]
    widths = dict.fromkeys([*(size for layer in layers for size in _widths(layer)), *_STAND_INS])
    for sizes in dict.fromkeys(_filled(model, width) for width in widths):
        outside = CALLS.set(tried := list[Any]())
        try:
            model.network.shapes(sizes)
            tried.clear()  # finding a custom layer's shape may have called it
            out_shapes = Forward.of(model, logits=False).traced_shapes(model.state, sizes)
        except Exception:  # these sizes do not suit it
            continue
        finally:
            CALLS.reset(outside)
        calls = tried
        break
    shaped = [(f, map_leaves(lambda x: _written(x.shape), list(given[:2]))) for f, given in calls]
    return shaped, out_shapes


def _filled(model: Model, width: int) -> tuple[tuple[int, ...], ...]:
    """The inputs' shapes, with `width` for an unknown last size and a stand-in for any other."""
    shapes = (port.shape for port in model.inputs)
    return tuple(
        (*(size or _STAND_INS[0] for size in shape[:-1]), *(size or width for size in shape[-1:]))
        for shape in shapes
    )


def _probe(function: Traced, choices: list[Arguments]) -> dict[str, Any] | None:
    """The record for the first of these arguments that the function can take."""
    for arguments in choices:
        count = min(max(_MOST_DRAWN // _count(arguments), len(_RANGES)), _MOST_TRIALS)
        results = [_digest(function, arguments, trial) for trial in range(count)]
        if any(results):
            return {"function": function.name, "arguments": arguments, "results": results}
    return None


def _inputs(arguments: Arguments, trial: int, nudge: float) -> list[list[Any]]:
    """The arrays for each of a trial's calls."""
    generator, bounds = Generator(trial), _RANGES[trial % len(_RANGES)]

    def drawn(is_first: bool, written: str) -> Any:
        check_fits(shape := _sizes(written), "a function's argument")
        uniform = generator.uniform(math.prod(shape)).reshape(shape)
        if bounds is None and is_first:  # as labels and indices are
            return np.floor(uniform * (2 + trial // len(_RANGES)))
        low, high = bounds or _RANGES[0]
        return (low + (high - low) * uniform) * nudge

    return [
        [map_leaves(partial(drawn, not at), each) for at, each in enumerate(arguments)]
        for _ in range(math.ceil(_FEWEST_POINTS / _count(arguments[0])))
    ]


def _digest(
    function: Traced, arguments: Arguments, trial: int, nudge: float = 1.0
) -> list[float] | None:
    """A few weighted sums of what the function gives in one trial. None if all its calls fail."""
    parts = []
    for inputs in _inputs(arguments, trial, nudge):
        # A `grad` or a model inside the function runs in JAX. A third argument is `training`.
        with contextlib.suppress(Exception), in_64_bits():
            parts.append(np.asarray(function(*inputs, *[False] * (function.required == 3)), float))
    if not parts:
        return None
    result = np.concatenate(parts, axis=None)
    weights = 1 + Generator(0).uniform(result.size)
    tame = np.nan_to_num(result, nan=-math.pi, posinf=math.e, neginf=-math.e).clip(-1e300, 1e300)
    sums = np.bincount(np.arange(result.size) % _SUMS, tame * weights / result.size, _SUMS)
    return list(map(float, sums))


def _agrees(function: Traced, arguments: Arguments, trial: int, saved: list[float] | None) -> bool:
    found = _digest(function, arguments, trial)
    if saved is None or found is None:
        return saved is found
    error = np.abs(np.subtract(found, saved)).max() - _TOLERANCE * np.abs(saved).max() - 1e-12
    if error <= 0:
        return True
    # Some functions magnify rounding, as sin(exp(x)) does. They magnify a nudge just as much.
    nudged = [_digest(function, arguments, trial, by) or found for by in _NUDGES]
    return bool(error <= 20 * np.abs(np.subtract(found, nudged)).max())


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """What a function prints while it is tried out is no part of the script's output."""
    outside = ACTIVE.set(dataclasses.replace(context(), output=io.StringIO()))
    try:
        with np.errstate(all="ignore"):
            yield
    finally:
        ACTIVE.reset(outside)
