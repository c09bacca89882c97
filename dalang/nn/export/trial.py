"""Trying an exported graph in ONNX Runtime, beside the model that it came from."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dalang.nn.export.ports import Sizes, lengthened
from dalang.nn.inputs.samples import Arrays, by_name
from dalang.nn.model.model import Model
from dalang.nn.model.stepwise import Stepwise
from dalang.nn.predict.prediction import predict

if TYPE_CHECKING:
    from onnx import ModelProto

_ROWS = 7
_STEPS = 4  # beyond those that fill a state
_TOLERANCE = 1e-3  # of an output's size: far above rounding, and far below a wrong operation


class Case(NamedTuple):
    """Made-up samples, and what `predict` gives for them."""

    inputs: Arrays
    outputs: Arrays


def predictions(model: Model, shapes: Sequence[Sizes]) -> list[Case]:
    """A case for the sizes of training, and another if lengths may vary."""
    network, random, cases = model.network, np.random.default_rng(0), []
    for sizes in dict.fromkeys(tuple(lengthened(model, shapes, by)) for by in (0, 1)):
        inputs = tuple(_made_up(model, index, size, random) for index, size in enumerate(sizes))
        outputs = predict(model, dict(zip(network.input_names, inputs, strict=True)))
        cases.append(Case(inputs, by_name(network.output_names, outputs, "the prediction")))
    return cases


def _made_up(
    model: Model, index: int, shape: tuple[int, ...], random: np.random.Generator
) -> NDArray[np.float64]:
    """Samples like those that an input was trained on."""
    if count := model.network.index_counts[index]:
        choices = int(count) if count < math.inf else 2
        return random.integers(choices, size=(_ROWS, *shape)).astype(float)
    x = random.normal(size=(_ROWS, *shape))
    x.T[...] *= np.geomspace(0.25, 4, _ROWS)  # from quiet to loud, to close and open gates
    x[::2] = abs(x[::2])  # a function may take a root or a logarithm
    scale, origin = model.state.input_scales[index], model.inputs[index].origin
    return x if origin is None else np.asarray((scale.restore(x) if scale else x) + origin)


def agrees(model: Model, graph: "ModelProto", cases: Sequence[Case]) -> bool:
    """Whether the graph gives each case's outputs, for all its rows and for one alone."""
    session, names = _session(graph), [port.name for port in graph.graph.input]
    for inputs, outputs in cases:
        for rows in (_ROWS, 1):
            found = session.run(None, {n: x[:rows] for n, x in zip(names, inputs, strict=True)})
            if not _are_close(model, found, [wanted[:rows] for wanted in outputs]):
                return False
    return True


def agrees_by_steps(model: Model, forward: Stepwise, graph: "ModelProto") -> bool:
    """Whether the graph, handed back its state, ends where `predict` does on whole sequences."""
    steps = _STEPS + max(layer.rows for layer in forward.carriers)
    X = _made_up(model, 0, (steps, *forward.step), np.random.default_rng(0))
    whole = by_name(model.network.output_names, predict(model, X), "the prediction")
    wanted = [x[:, -1] if has else x for x, has in zip(whole, forward.has_steps, strict=True)]
    session, state = _session(graph), np.zeros((_ROWS, forward.needed.size))
    for x in X.swapaxes(0, 1):
        *found, state = session.run(None, {graph.graph.input[0].name: x, "state": state})
    return _are_close(model, found, wanted)


def _session(graph: "ModelProto") -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # its errors are raised too
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(
        graph.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )


def _are_close(model: Model, found: Sequence[Any], wanted: Sequence[Any]) -> bool:
    pairs = enumerate(zip(found, wanted, strict=True))
    return all(_is_close(*(_standard(model, index, x) for x in pair)) for index, pair in pairs)


def _standard(model: Model, index: int, out: NDArray[np.float64]) -> NDArray[np.float64]:
    """An output in the network's units, where no tiny scale or far origin hides a fault."""
    scale, origin = model.state.target_scales[index], model.outputs[index].origin
    return out if scale is None or origin is None else np.asarray(scale.standardise(out - origin))


def _is_close(found: NDArray[np.float64], wanted: NDArray[np.float64]) -> bool:
    size = abs(wanted[np.isfinite(wanted)]).max(initial=0.01)
    return found.shape == wanted.shape and np.allclose(
        found, wanted, rtol=0, atol=_TOLERANCE * size, equal_nan=True
    )
