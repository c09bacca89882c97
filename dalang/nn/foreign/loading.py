"""Filling a model with the weights of a PyTorch one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.wording import sizes
from dalang.nn.backend.trees import leaves, map_leaves
from dalang.nn.foreign import channels
from dalang.nn.foreign.conversions import Conversion, conversion_of
from dalang.nn.foreign.matching import matched
from dalang.nn.foreign.state_dicts import Module
from dalang.nn.foreign.unfolding import Leaf, unfolded
from dalang.nn.inputs.samples import Data, by_name, read_inputs
from dalang.nn.layers import Transformer, Tree
from dalang.nn.model.model import History, Input, Model, Output
from dalang.nn.model.stepwise import without_state
from dalang.nn.predict.prediction import predict

_TOLERANCE = 1e-3  # of the largest output, so that four printed decimals will do


def with_weights(
    model: Model,
    modules: Mapping[str, Module],
    names: Sequence[str] | None = None,
    example: Data | None = None,
    expected: Data | None = None,
) -> Model:
    """A new model, which scales nothing. With `expected`, it is seen to give that."""
    if expected is not None and example is None:
        raise DalangError("`expected` needs the `example` that PyTorch gave it for")
    model = _unscaled(without_state(model))
    if example is not None:
        samples = read_inputs(model, example)
        model = model.with_shapes([x.shape[1:] for x in samples])
        if expected is not None and all(x.size > 1 and x.min() == x.max() for x in samples):
            raise DalangError(
                "`example` has one value throughout, so wrong weights could give `expected` too",
                "use a real sample, or random numbers",
            )
    weights, stats = map_leaves(np.array, (model.state.weights, model.state.stats))
    shapes = [port.shape for port in model.inputs]
    graph = unfolded(model.network, model.layout.split(weights), stats, shapes)
    wanted = {index: _conversion(leaf) for index, leaf in enumerate(graph) if leaves(leaf.arrays)}
    for index, name in matched(graph, wanted, modules, names, expected is not None).items():
        _fill(graph[index].arrays, wanted[index].arrays(_narrowed(name, modules[name])))
    channels.reorder(graph)
    model = model.with_state(weights=weights, stats=stats, moments=None)
    if example is not None and expected is not None:
        _check(model, example, expected)
    elif any(isinstance(layer, Transformer) for layer in model.network.every_layer):
        raise DalangError(
            "a transformer_layer is PyTorch's with norm_first = True, and the file does not say "
            "whether it was trained so",
            "give an `example`, and PyTorch's output for it as `expected`",
        )
    return model


def _unscaled(model: Model) -> Model:
    """The model without what earlier data gave it. Outputs with no labels get their indices."""

    def plain(output: Output) -> Output:
        indices = tuple(map(float, range(len(output.classes or ()))))
        labels = indices if output.unlabelled else output.classes
        return replace(output, classes=labels, origin=None, leaning=None)

    state = model.state._replace(
        input_scales=(None,) * len(model.inputs),
        target_scales=(None,) * len(model.outputs),
        running=(),
        lost=None,
    )
    return replace(
        model,
        state=state,
        inputs=tuple(Input(port.shape) for port in model.inputs),
        outputs=tuple(map(plain, model.outputs)),
        scaling="off",
        replay=model.replay and model.replay.emptied(),
        steps=0,
        inherited=len(model.layers),
        history=History(),
        output_history=None,
        grads=None,
    )


def _conversion(leaf: Leaf) -> Conversion:
    if conversion := conversion_of(leaf.layer, leaf.arrays):
        return conversion
    raise DalangError(f"{leaf.title} has arrays of a kind that no PyTorch module fills")


def _narrowed(name: str, module: Module) -> Module:
    with np.errstate(over="ignore"):
        narrow = {own: np.asarray(array, np.float32) for own, array in module.items()}
    for own, array in narrow.items():
        if module[own].dtype.kind in "iub":
            raise DalangError(f"the {own} of `{name}` is quantised: it holds {module[own].dtype}")
        if not np.isfinite(array).all():
            raise DalangError(f"the {own} of `{name}` has NaN or Inf in it")
    return narrow


def _fill(own: Tree, given: Tree) -> None:
    for name, array in own.items():
        if isinstance(array, dict):
            _fill(array, given[name])
        else:
            array[...] = given[name]


def _check(model: Model, example: Data, expected: Data) -> None:
    names = model.network.output_names
    outputs: Sequence[Any] = by_name(names, predict(model, example), "the prediction")
    for found, given in zip(outputs, by_name(names, expected, "expected"), strict=True):
        if given.dtype.kind not in "fb" or given.squeeze().shape != found.squeeze().shape:
            raise DalangError(
                f"the model gives {sizes(found.shape)} numbers for the example, "
                f"but `expected` has size {sizes(given.shape) or 1}",
                "give PyTorch's output, with any channels moved to the last axis",
            )
        gap = abs(found.squeeze() - given.squeeze()).max()
        if not gap <= _TOLERANCE * abs(found).max():
            raise DalangError(
                f"with these weights, the output differs from `expected` by up to {gap:.3g}",
                "the file holds no activations, strides, padding or heads, so compare those; "
                "call net.eval() in PyTorch; and give `names` if the modules run in another "
                "order than their names sort",
            )
