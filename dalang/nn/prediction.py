"""Outputs, probabilities, labels and scores for any number of rows."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dalang.base.cores import on_all_cores
from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.base.wording import counted, listing
from dalang.nn import labels, metrics, runtime
from dalang.nn.activations import sigmoid, softmax
from dalang.nn.faults import LARGEST
from dalang.nn.kernels import UNSPLIT_LOOPS
from dalang.nn.layers.wiring import values_held
from dalang.nn.model import Model, State
from dalang.nn.runtime import Tensor
from dalang.nn.samples import Arrays, Data, Samples, by_name, narrow, read, read_inputs
from dalang.nn.scaling import Scale
from dalang.nn.step import Batch, Forward, total_loss
from dalang.nn.trees import map_leaves

_CHUNK_VALUES = 1 << 21  # in all the layers together, for one compiled call
_MOST_ROWS = 4096
_FEWEST_ROWS = 64  # but for a single row; each size is one more program to compile


def predict(model: Model, X: Data) -> Any:
    """What the last layer gives, in the target's own units."""
    outputs = _outputs(model, X, logits=False)
    scales = model.state.target_scales
    return named(model, list(map(in_own_units, outputs, scales, [o.origin for o in model.outputs])))


def predict_proba(model: Model, X: Data) -> Any:
    outputs = _outputs(model, X, logits=True)
    return _by_classifier(model, probabilities, outputs)


def predict_class(model: Model, X: Data) -> Any:
    outputs = _outputs(model, X, logits=True)
    return _by_classifier(model, likeliest, outputs)


def _outputs(model: Model, X: Data, *, logits: bool) -> list[NDArray[np.float64]]:
    """A lone row shaped like an earlier one skips the checks that that one has passed."""
    short_ways = model.__dict__.setdefault("short_ways", {})
    key = (logits, X.shape) if type(X) is np.ndarray and X.dtype == float else None
    if key in short_ways and np.vdot(X, X) < LARGEST:  # type: ignore[arg-type]
        return short_ways[key](X)  # type: ignore[no-any-return]
    inputs, predictor = read_inputs(model, X), Predictor(model, logits=logits)
    if key and len(inputs[0]) == 1 and model.network.index_counts[0] is None:
        short_ways[key] = predictor.for_one_row(model.state, inputs[0].shape)
    return predictor.outputs(model.state, inputs)


def predict_traced(model: Model, X: Data, *, proba: bool) -> Any:
    """`predict` or `predict_proba` inside a function that JAX is tracing."""
    runtime.start()
    import jax.numpy as jnp

    blanks = read_inputs(model, map_leaves(lambda x: np.zeros(x.shape), X))
    given = by_name(model.network.input_names, X, "X")
    inputs = []
    for x, blank, port in zip(given, blanks, model.inputs, strict=True):
        x = x.reshape(blank.shape)
        inputs.append(jnp.asarray(x if port.origin is None else x - port.origin, float))
    state = map_leaves(lambda leaf: jnp.asarray(leaf, float), model.state)
    outputs = Forward.of(model, logits=proba).predict(state, inputs)
    if proba:
        return _by_classifier(model, probabilities, outputs)
    origins = [output.origin for output in model.outputs]
    return named(model, list(map(in_own_units, outputs, state.target_scales, origins)))


def evaluate(
    model: Model, X: Data, Y: Data, note: Callable[[str], None] = lambda text: None
) -> dict[str, Any]:
    """The model's loss, with the usual scores of a classifier or of a regressor."""
    knowing, samples = read(model, X, Y, scoring=True)  # it numbers labels that the model never saw
    rows = _rows_with_known_labels(model, knowing, samples, note)
    predictor = Predictor(model, logits=True)
    outputs = predictor.outputs(model.state, samples.inputs)
    scores = []
    for index, (output, y, out) in enumerate(
        zip(model.outputs, samples.targets, outputs, strict=True)
    ):
        if output.classes is None:
            predicted = in_own_units(out, model.state.target_scales[index], output.origin)
            scores.append(metrics.regression_scores(y, predicted))
        else:
            judge = knowing if output.unlabelled else model
            chosen = likeliest_outputs(judge, index, out)
            # As labels, so that which of two classes is the positive one is the same everywhere.
            classes = knowing.outputs[index].classes or ()
            true, predicted = (
                labels.decode(classes, indices.round().astype(np.intp).ravel())
                for indices in (y, chosen)
            )
            scores.append(metrics.classification_scores(true, predicted, classes))
    known = Samples((), tuple(y[rows] for y in samples.targets))
    loss = predictor.loss(model.state, known, [out[rows] for out in outputs])
    return {"loss": loss, **named(model, scores)}


def _rows_with_known_labels(
    model: Model, knowing: Model, samples: Samples, note: Callable[[str], None]
) -> NDArray[np.bool_] | slice:
    """Only these have a loss: the model gives any other label a probability of 0."""
    rows, unseen = np.ones(samples.size, bool), list[Any]()
    for output, wider, y in zip(model.outputs, knowing.outputs, samples.targets, strict=True):
        if output.classes and wider.classes and (new := wider.classes[len(output.classes) :]):
            rows &= (y < len(output.classes)).reshape(len(y), -1).all(axis=1)
            unseen += new
    if not unseen:
        return slice(None)
    names = listing(map(labels.show_label, unseen))
    if not rows.any():
        raise DalangError(f"every sample has a label that the model was not trained on: {names}")
    note(f"the model was not trained on {names}, so it misses {counted(int((~rows).sum()), 'row')}")
    return rows


def named(model: Model, results: Sequence[Any]) -> Any:
    """The lone result, or a dict of them if the model names its outputs."""
    names = model.network.output_names
    return dict(zip(names, results, strict=True)) if names[0] else results[0]


def classifying(model: Model) -> list[int]:
    """The outputs that have probabilities; if none has, the first, which can then say why not."""
    pairs = enumerate(zip(model.outputs, model.network.squashes, strict=True))
    return [index for index, (output, squash) in pairs if output.classes or squash] or [0]


def _by_classifier(model: Model, answer: Callable[..., Any], outputs: Sequence[Tensor]) -> Any:
    """As `named`, without the outputs of a graph that predict numbers."""
    names = model.network.output_names
    answers = {names[index]: answer(model, index, outputs[index]) for index in classifying(model)}
    return answers if names[0] else answers[""]


def in_own_units(out: Tensor, scale: Scale | None, origin: Tensor | None) -> Tensor:
    restored = out if scale is None else scale.restore(out)
    return restored if origin is None else restored + origin


def probabilities(model: Model, index: int, out: Tensor) -> Tensor:
    """From one output's logits. A class that has no label yet gets 0."""
    output = model.outputs[index]
    if output.classes is None:
        if model.network.squashes[index]:
            return out
        raise DalangError(
            "this model predicts numbers, not classes",
            'use `predict`; or train it on labels with loss = "cross_entropy"',
        )
    xp, free = out.__array_namespace__(), np.array([label is None for label in output.classes])
    if output.independent or out.shape[-1] == 1:
        return xp.full_like(out, free[0]) if free[0] != free[1] else sigmoid(out)
    return softmax(out if free.all() else xp.where(free, -np.inf, out))


def likeliest(model: Model, index: int, out: NDArray[np.float64]) -> NDArray[Any]:
    """The labels that one output's logits choose."""
    classes = model.outputs[index].classes
    chosen = likeliest_outputs(model, index, out)
    if classes is None:
        return chosen
    if model.outputs[index].unlabelled:
        raise DalangError("this model has not seen any label yet", "train it first")
    return labels.decode(classes, chosen)


def likeliest_outputs(model: Model, index: int, out: NDArray[np.float64]) -> NDArray[np.intp]:
    output = model.outputs[index]
    if (
        output.classes
        and None not in output.classes
        and out.shape[-1] > 1
        and not output.independent
    ):
        return np.asarray(out.argmax(-1))  # the softmax keeps their order
    chances = probabilities(model, index, out)
    if output.independent:
        return np.asarray(chances > 0.5, np.intp)
    return np.asarray(chances[..., 0] > 0.5 if out.shape[-1] == 1 else chances.argmax(-1), np.intp)


class Predictor:
    """Runs a model's network on any of its states, a chunk of rows at a time."""

    def __init__(self, model: Model, *, logits: bool) -> None:
        self._model = model
        self._program = _program(Forward.of(model, logits=logits))

    def outputs(
        self, state: State, inputs: Arrays, rows: NDArray[np.intp] | None = None
    ) -> list[NDArray[np.float64]]:
        """The outputs for all the rows, or for the chosen ones, still standardised."""
        network, count = self._model.network, len(inputs[0] if rows is None else rows)
        shapes = [[size or 1 for size in s] for s in network.shapes([x.shape[1:] for x in inputs])]
        for index in network.outputs:
            check_fits((count, *shapes[index]), "the prediction")
        results = [np.empty((count, *shapes[index])) for index in network.outputs]
        state = State(state.weights, state.stats, state.input_scales, (), None)
        held = values_held(network.nodes, [x.shape[1:] for x in inputs])

        def run(start: int, stop: int, size: int) -> None:
            chosen = slice(start, stop) if rows is None else rows[start:stop]
            parts = zip(inputs, self._model.inputs, strict=True)
            chunk = [narrow(x[chosen], port.origin, size) for x, port in parts]
            for result, out in zip(results, self._program(state, chunk), strict=True):
                result[start:stop] = np.asarray(out)[: stop - start]

        first, *others = _chunks(count, held)
        run(*first)  # a script's own functions are traced on the script's thread
        on_all_cores(lambda chunk: run(*chunk), others)
        return results

    def for_one_row(self, state: State, shape: tuple[int, ...]) -> Callable[[Tensor], Any]:
        """`outputs` for a model of one input, and a checked row that has this shape as a batch."""
        import jax

        program, origin = self._program, self._model.inputs[0].origin
        state = State(state.weights, state.stats, state.input_scales, (), None)
        on_device = functools.cache(lambda: jax.device_put(state))

        def outputs(row: Tensor) -> list[NDArray[np.float64]]:
            x = row.reshape(shape) if origin is None else row.reshape(shape) - origin
            return [np.asarray(out, float) for out in program(on_device(), [x.astype(np.float32)])]

        return outputs

    def loss(
        self,
        state: State,
        samples: Samples,
        outputs: Sequence[Tensor],
        class_weights: Tensor | None = None,
    ) -> float:
        """The loss of outputs for these samples, in 64 bits."""
        ports = self._model.outputs
        targets = tuple(
            y if port.origin is None else y - port.origin
            for y, port in zip(samples.targets, ports, strict=True)
        )
        batch = Batch((), targets, class_weights=class_weights)
        outputs = [np.asfortranarray(out) for out in outputs]  # NumPy is slow along a short row
        return float(total_loss([p.loss for p in ports], outputs, state.target_scales, batch))


def _chunks(count: int, values_per_row: int) -> Iterator[tuple[int, int, int]]:
    """Ranges of rows, each with the power of two that it is padded to."""
    most = min(_MOST_ROWS, 1 << max(0, (_CHUNK_VALUES // values_per_row).bit_length() - 1))
    size = 1 if count == 1 else min(most, max(_FEWEST_ROWS, 1 << (count - 1).bit_length()))
    return ((start, min(start + size, count), size) for start in range(0, count, size))


@functools.lru_cache(maxsize=64)
def _program(forward: Forward) -> Callable[..., Any]:
    return runtime.jit(forward.predict, compiler_options=UNSPLIT_LOOPS)  # each core has a chunk
