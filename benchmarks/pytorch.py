"""A Dalang model as a PyTorch network with the same weights, and PyTorch's best way to train it."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

THREADS = sorted({1, torch.get_num_threads()})  # a small network is often faster on one
Record = dict[str, Any]


class _Applying(nn.Module):
    """A function of what each part makes of the input."""

    def __init__(self, function: Callable[..., Any], *parts: nn.Module) -> None:
        super().__init__()
        self.function, self.parts = function, nn.ModuleList(parts or [nn.Identity()])

    def forward(self, x: Tensor) -> Any:
        return self.function(*[part(x) for part in self.parts])


def _loaded(module: nn.Module, weights: Record) -> nn.Module:
    """The module with these weights, transposed. Any other biases start at zero."""
    for name, values in module.named_parameters():
        if name in weights:
            values.data = tensor(weights[name].T.copy())
        elif "bias" in name:
            values.data.zero_()
    return module


def _modules(layer: Record, params: Record, on_images: bool) -> Iterator[nn.Module]:
    match layer["kind"]:
        case "dense":
            weights = {"weight": params["w"], "bias": params["b"]}
            yield _loaded(nn.Linear(*params["w"].shape), weights)
        case "conv2d":
            size, _, before, after = params["w"].shape
            convolution = nn.Conv2d(before, after, size, int(layer["stride"]), size // 2)
            yield _loaded(convolution, {"weight": params["w"].swapaxes(0, 1), "bias": params["b"]})
        case "maxpool":
            yield nn.MaxPool2d(int(layer["size"]))
        case "flatten":
            yield _Applying(lambda x: x.movedim(1, -1).flatten(1))
        case "global_pool":
            yield _Applying(lambda x: x.mean((2, 3) if on_images else 1))
        case "batch_norm":
            yield (nn.BatchNorm2d if on_images else nn.BatchNorm1d)(int(layer["dim"]))
        case "residual":
            sides = (
                _chain(layer[side] or [], params.get(side) or [], on_images)
                for side in ("layers", "shortcut")
            )
            yield _Applying(torch.add, *sides)
        case "lstm" | "gru" as kind:
            cell = nn.LSTM if kind == "lstm" else nn.GRU
            weights = {"weight_ih_l0": params["w"], "weight_hh_l0": params["u"]}
            read = _loaded(cell(len(params["w"]), len(params["u"]), batch_first=True), weights)
            yield _Applying(lambda out: out[1][0][0] if kind == "lstm" else out[1][0], read)
        case "transformer":
            yield _transformer(layer, params)
    if "relu" in (layer.get("activation"), layer.get("f")):
        yield nn.ReLU(inplace=True)


def _transformer(layer: Record, params: Record) -> nn.Module:
    *inputs, output = (params["attention"][p]["w"] for p in ("query", "key", "value", "output"))
    _, first, second = params["feedforward"]["layers"]
    weights = {
        "self_attn.in_proj_weight": np.hstack(inputs),
        "self_attn.out_proj.weight": output,
        "linear1.weight": first["w"],
        "linear2.weight": second["w"],
    }
    dim, heads, hidden = (int(layer[size]) for size in ("dim", "heads", "hidden"))
    block = nn.TransformerEncoderLayer(dim, heads, hidden, 0, batch_first=True, norm_first=True)
    return _loaded(block, weights)


def _chain(layers: list[Record], params: list[Record], on_images: bool) -> nn.Module:
    pairs = zip(layers, params, strict=True)
    return nn.Sequential(*(module for pair in pairs for module in _modules(*pair, on_images)))


def tensor(array: Any) -> Tensor:
    return torch.tensor(array, dtype=torch.float32)


class Trainer:
    """The network with fused Adam, and its data already in tensors.

    `design` holds a model's `layers` and `params`. Images keep their channels last in memory, which
    trains a convolution faster.
    """

    def __init__(self, design: Record, X: Any, y: Any) -> None:
        y = y[:, None] if design["layers"][-1]["out_dim"] == 1 else y
        self.design, regressing = design, y.ndim > 1
        self.X = tensor(X).movedim(-1, 1) if X.ndim == 4 else tensor(X)
        self.y = tensor(y) if regressing else torch.tensor(y).long()
        self.loss: Any = nn.functional.mse_loss if regressing else nn.functional.cross_entropy
        self.restart()

    def restart(self) -> None:
        self.net = _chain(self.design["layers"], self.design["params"], self.X.ndim == 4)
        self.net.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.optimizer = torch.optim.Adam(self.net.parameters(), fused=True)

    def step(self, X: Tensor, y: Tensor) -> Tensor:
        self.optimizer.zero_grad()
        loss: Any = self.loss(self.net(X), y)
        loss.backward()
        self.optimizer.step()
        return loss  # type: ignore[no-any-return]

    def fit(self, epochs: int, batch_size: int) -> float:
        """Trains from the first weights. Gives the last mean loss."""
        self.restart()
        torch.manual_seed(0)
        for _ in range(epochs):
            batches = torch.split(torch.randperm(len(self.X)), batch_size)
            losses = [self.step(*self._batch(rows)).detach() for rows in batches]
        return float(np.average(torch.stack(losses), weights=list(map(len, batches))))

    def _batch(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """`index_select` is several times faster than indexing, but puts channels first."""
        X = self.X[rows] if self.X.ndim == 4 else self.X.index_select(0, rows)
        return X, self.y.index_select(0, rows)

    @torch.inference_mode()
    def loss_on(self) -> float:
        return float(self.loss(self.net(self.X), self.y))


def with_each_thread_count(work: Callable[[], Any]) -> list[tuple[str, Callable[[], Any]]]:
    def run(threads: int) -> Any:
        torch.set_num_threads(threads)
        return work()

    return [("PyTorch", functools.partial(run, threads)) for threads in THREADS]
