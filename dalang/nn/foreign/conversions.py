"""For each kind of layer: the arrays of its PyTorch module, and how they become its own."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dalang.nn.foreign.state_dicts import Module
from dalang.nn.layers import (
    Attention,
    BatchNorm,
    Conv1d,
    Conv2d,
    ConvTranspose2d,
    CrossAttention,
    Dense,
    Embedding,
    Gru,
    Layer,
    LayerNorm,
    Positional,
    PReLU,
    Tree,
)
from dalang.nn.layers.normalisation import MEMORY
from dalang.nn.layers.sequence.recurrent import Recurrent

Sizes = tuple[int, ...]


class Conversion(NamedTuple):
    needed: dict[str, Sizes]
    biases: dict[str, Sizes]
    """A module may have been built without these."""
    convert: Callable[[Module], Tree]
    """Gives the layer's parameters and statistics, in one Tree."""
    alike: Sizes | None = None
    """Another shape that its `weight` may have, which broadcasts to the needed one."""

    def fits(self, module: Module) -> bool:
        found = {name: array.shape for name, array in module.items()}
        return self.biases | found in (
            self.biases | self.needed,
            self.biases | self.needed | {"weight": self.alike},
        )

    def arrays(self, module: Module) -> Tree:
        zeros = {name: np.zeros(shape, np.float32) for name, shape in self.biases.items()}
        return self.convert(zeros | module)


def conversion_of(layer: Layer, params: Tree) -> Conversion | None:
    """None if PyTorch has no such module."""
    match layer:
        case Dense() | Conv1d() | Conv2d():
            axes = params["w"].ndim
            return _transposed(params, (axes - 1, axes - 2, *range(axes - 2)))
        case ConvTranspose2d():
            return _transposed(params, (2, 3, 0, 1))
        case Embedding() | Positional():
            shape = params["w"].shape
            return Conversion({"weight": shape}, {}, lambda x: {"w": x["weight"]}, (1, *shape))
        case PReLU():
            return Conversion({"weight": (layer.dim,)}, {}, lambda x: {"a": x["weight"]}, (1,))
        case LayerNorm():
            return Conversion({"weight": (layer.dim,)}, {"bias": (layer.dim,)}, _gain_and_bias)
        case BatchNorm():
            names = "weight", "bias", "running_mean", "running_var"
            return Conversion(dict.fromkeys(names, (layer.dim,)), {}, _batch_norm)
        case Recurrent():
            return _recurrent(layer)
        case Attention() | CrossAttention():
            return _attention(params)
    return None


def _transposed(params: Tree, axes: Sizes) -> Conversion:
    """`axes` are those of `w`, in PyTorch's order."""
    return Conversion(
        {"weight": params["w"].transpose(axes).shape},
        {"bias": params["b"].shape},
        lambda x: {"w": x["weight"].transpose(np.argsort(axes)), "b": x["bias"]},
    )


def _gain_and_bias(module: Module) -> Tree:
    return {"gain": module["weight"], "bias": module["bias"]}


def _batch_norm(module: Module) -> Tree:
    # With a full count, the next batch moves the statistics instead of replacing them.
    stats = {"mean": module["running_mean"], "var": module["running_var"], "count": MEMORY}
    return _gain_and_bias(module) | stats | {"slopes": {"gain": 0, "bias": 0}}


def _recurrent(layer: Recurrent) -> Conversion:
    ways, rows = ("", "_reverse")[: 1 + layer.bidirectional], layer.gates * layer.hidden

    def one_way(module: Module, way: str) -> Tree:
        own = {"w": module[f"weight_ih{way}"].T, "u": module[f"weight_hh{way}"].T}
        recurring = module[f"bias_hh{way}"].copy()
        if isinstance(layer, Gru):  # its reset gate scales the last third of this bias
            own["b_reset"] = recurring[-layer.hidden :].copy()
            recurring[-layer.hidden :] = 0
        return own | {"b": module[f"bias_ih{way}"] + recurring}

    def convert(module: Module) -> Tree:
        first, *back = (one_way(module, way) for way in ways)
        return {"forward": first, "backward": back[0]} if back else first

    sources = {"ih": layer.in_dim, "hh": layer.hidden}
    return Conversion(
        {f"weight_{x}{way}": (rows, width) for way in ways for x, width in sources.items()},
        {f"bias_{x}{way}": (rows,) for way in ways for x in sources},
        convert,
    )


def _attention(params: Tree) -> Conversion:
    names = {x: f"{x[0]}_proj_weight" for x in ("query", "key", "value")}
    names["output"], dim = "out_proj.weight", len(params["output"]["b"])

    def convert(module: Module) -> Tree:
        tree = {own: {"w": module[name].T} for own, name in names.items()}
        # The softmax cancels the keys' bias.
        tree["query"]["b"], _, tree["value"]["b"] = np.split(module["in_proj_bias"], 3)
        tree["output"]["b"] = module["out_proj.bias"]
        return tree

    needed = {name: params[own]["w"].T.shape for own, name in names.items()}
    return Conversion(needed, {"in_proj_bias": (3 * dim,), "out_proj.bias": (dim,)}, convert)
