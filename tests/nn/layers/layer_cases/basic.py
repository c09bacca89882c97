"""Dense layers, activations, normalisation, residual blocks, and layers that reshape or join."""

import torch
import torch.nn.functional as F

from dalang.nn.layers import (
    Activate,
    Add,
    BatchNorm,
    Concat,
    Dense,
    Dropout,
    Flatten,
    LayerNorm,
    PReLU,
    Repeat,
    Reshape,
    Residual,
)


def dense(p, x):
    return F.linear(x, p["w"].T, p["b"])


def batch_norm(p, x, training):
    mean, var = torch.zeros_like(p["bias"]), torch.ones_like(p["gain"])
    return F.batch_norm(x.movedim(-1, 1), mean, var, p["gain"], p["bias"], training).movedim(1, -1)


def blocks(p, x, training):
    first, norm, inner = p["layers"]
    hidden = batch_norm(norm, dense(first, x).tanh(), training)
    return hidden + dense(inner["layers"][0], hidden) + dense(p["shortcut"][0], x)


def case(layer, inputs, reference, **more):
    return {"layer": layer, "inputs": inputs, "reference": reference, **more}


CASES = {
    "dense": case(
        Dense(3, 2, "gelu"), [(2, 3)], lambda p, x: F.gelu(dense(p, x), approximate="tanh")
    ),
    "dropout": case(Dropout(0.3), [(5,)], lambda p, x: x),
    "activation": case(Activate("softmax"), [(3,)], lambda p, x: x.softmax(-1)),
    "prelu": case(PReLU(3), [(3,)], lambda p, x: F.prelu(x, p["a"])),
    "layer_norm": case(
        LayerNorm(4), [(2, 4)], lambda p, x: F.layer_norm(x, (4,), p["gain"], p["bias"])
    ),
    "batch_norm": case(
        BatchNorm(3),
        [(2, 2, 3)],
        lambda p, x: batch_norm(p, x, False),
        in_training=lambda p, x: batch_norm(p, x, True),
    ),
    "residual": case(
        Residual((Dense(3, 2, "tanh"), BatchNorm(2), Residual((Dense(2, 2),))), (Dense(3, 2),)),
        [(3,)],
        lambda p, x: blocks(p, x, False),
        in_training=lambda p, x: blocks(p, x, True),
    ),
    "flatten": case(Flatten(), [(2, 3)], lambda p, x: x.flatten(1)),
    "reshape": case(Reshape((-1, 2)), [(2, 3)], lambda p, x: x.reshape(-1, 3, 2)),
    "repeat": case(Repeat(3), [(2,)], lambda p, x: x[:, None].repeat(1, 3, 1)),
    "add": case(Add(), [(2,), (2,), (2,)], lambda p, a, b, c: a + b + c),
    "concat": case(Concat(), [(2, 3), (2, 1)], lambda p, a, b: torch.cat((a, b), -1)),
}
