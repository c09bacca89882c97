"""Saving and loading models."""

import contextlib
import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from dalang.base.errors import DalangError
from dalang.builtins.models.probes import probes_of, require_same_results
from dalang.builtins.specs import LayerSpec, OptimizerSpec
from dalang.interp.binding.context import context
from dalang.interp.binding.parameters import Mismatch, accepts
from dalang.interp.binding.registry import builtin
from dalang.interp.tracing.traced import Traced
from dalang.interp.values.types import to_value
from dalang.nn import files
from dalang.nn.files.checkpoint import Checkpoint
from dalang.nn.functions.activations import UserFunction
from dalang.nn.layers import Layer
from dalang.nn.model.model import Model
from dalang.nn.optim.optimizers import Optimizer
from dalang.tasks.streams import forms

CHAPTER = "Training"


@builtin
def save_model(model: Model, path: Path) -> None:
    """Write a whole model to a file, from which it predicts and trains on exactly as it would have.

    Args:
        model: Any Model. A function of your own inside it must have a name.
        path: Where to write, by custom a name that ends in ".safetensors". A file that is there
            is replaced.

    Returns:
        Nothing.

    Examples:
        net = mlp_regressor(2, [8], seed = 1).learn_one([1, 2], 70)
        net.save_model("net.safetensors")
        print(load_model("net.safetensors").predict_one([1, 2]))

        # A model from fit_table takes its columns and labels along.
        penguins = read_csv("penguins.csv")
        fit_table(penguins, "species", members = 1, seed = 1).save_model("penguins.safetensors")
        print(load_model("penguins.safetensors").predict_one(penguins[200]))

    How it works:
        The file is in the safetensors format. It holds the layers, weights, scaling, labels,
        loss, histories, optimizer state and random key, with a checksum over them all. It is
        written under another name and then renamed, so a crash or a full disk leaves the earlier
        file whole. Of a function, it keeps the name, and its results for some fixed arguments.

    Keywords:
        save a model, save weights, serialize a model, persist, checkpoint, store a model

    See also:
        load_model, fit
    """
    files.save_model(model, path, _is_builtin, probes_of(model))


@builtin
def load_model(path: Path, functions: dict[str, Traced] | None = None) -> Model:
    """Read a model that `save_model` or a checkpoint wrote.

    Args:
        path: The model file.
        functions: The functions of your own that the model uses, by the names they were saved
            under. Builtins need not be listed.

    Returns:
        The Model as it was saved.

    Examples:
        # Stopping halfway changes nothing.
        X = randn(100, 3, seed = 1)
        y = X * [1, 2, 3]
        net = mlp_regressor(3, [8], dropout = 0.1)
        net.fit(X, y, epochs = 5).save_model("half.safetensors")
        resumed = load_model("half.safetensors").fit(X, y, epochs = 5)
        print(equal(resumed, net.fit(X, y, epochs = 10)))

        # A file holds no code, so your own functions are handed back.
        cube(x) := x .^ 3
        sequential(dense_layer(1, 1, activation = cube)).save_model("cube.safetensors")
        print(load_model("cube.safetensors", functions = {cube = cube}).layers[0].activation)

    How it works:
        A file holds only numbers and names. Loading tries out the `functions` that you hand it,
        and refuses one whose results differ from the saved one's. A file that is cut short,
        damaged, written by another program or by a newer Dalang is an error that says which.

    Keywords:
        load a model, restore a saved model, load a trained network

    See also:
        save_model, fit
    """
    check = functools.partial(require_same_results, functions=functions or {})
    return forms.loaded(files.load_model(path, functions, _find_builtin, _remake, check), path)


def checkpoint_at(path: Path, model: Model) -> Checkpoint:
    checkpoint = Checkpoint(model, path, _is_builtin)
    checkpoint.probes = probes_of(model)
    return checkpoint


def checkpointer(model: Model, path: Path) -> Callable[[Model], None]:
    """What saves `model` during a `fit`. Raises now if that would fail, or lose what is there."""
    checkpoint, probed = checkpoint_at(path, model), [port.shape for port in model.inputs]

    def save(trained: Model) -> None:
        checkpoint.save_at_exit(trained)  # first, since Ctrl-C may cut the save short
        if (shapes := [port.shape for port in trained.inputs]) != probed:  # from its first data
            checkpoint.probes, probed[:] = probes_of(trained), shapes
        checkpoint.try_to_save(trained, warn)

    return save


def warn(text: str) -> None:
    with contextlib.suppress(OSError):
        print(f"warning: {text}", file=sys.stderr, flush=True)


def _is_builtin(function: UserFunction) -> bool:
    return isinstance(function, Traced) and hasattr(function.function, "builtin")


def _find_builtin(name: str) -> Traced | None:
    found = context().builtins.get(name)
    return None if found is None else Traced(found.function)


def _remake(spec: Layer | Optimizer) -> Any:
    """A file's layer or optimizer goes through the same checks as a script's Record of it."""
    expected = accepts(LayerSpec if isinstance(spec, Layer) else OptimizerSpec)
    try:
        return expected.convert(to_value(spec))
    except Mismatch:
        raise DalangError(f"its {spec.kind} is not {expected.description}") from None
