"""Bins, bags of tokens, selection and ensembles."""

import numpy as np
import torch
import torch.nn.functional as F

from dalang.nn.layers import Bags, Bins, Dense, Ensemble, Select

ROWS = np.array([[0.5, 1, 0, 3], [-1, 2, 2, 0], [2, 0, 0, 9], [0, 3, 1, 1]])


def shortened(x):
    return torch.where(x.abs() > 3, x.sign() * 3 * (1 + (x.abs() / 3).log()), x)


def bins(p, x):
    shares = torch.linspace(0.001, 0.999, 4).double()
    edges = shortened(torch.distributions.Normal(0, 1).icdf(shares))
    numbers = shortened(x[:, :2])
    passed = ((numbers[..., None] - edges[:-1]) / edges.diff()).clamp(0, 1) - (1 - shares[1:])
    return torch.cat([passed.flatten(1), numbers, x[:, 2:]], 1)


def bags(p, x):
    tokens = x[:, 1:].long() * (x[:, 1:] < 4)
    sums = [
        F.embedding_bag(own, p["w"], mode="sum", padding_idx=0)
        / (own > 0).sum(1, keepdim=True).clamp(min=1).sqrt()
        for own in (tokens[:, :2], tokens[:, 2:])
    ]
    return torch.cat([x[:, :1], *sums], 1)


def ensemble(p, x):
    first, last = p["layers"]
    hidden = [(x @ first["w"][k] + first["b"][k]).tanh() for k in range(3)]
    return sum(hidden[k] @ last["w"][k] + last["b"][k] for k in range(3)) / 3


CASES = {
    "bins": {"layer": Bins(3, 2, 3), "inputs": [(3,)], "reference": bins},
    "bags": {"layer": Bags(4, (2, 1), 4, 2, 0.3, 0.01), "inputs": [ROWS], "reference": bags},
    "select": {
        "layer": Select((0, 1, 0), 2),
        "inputs": [(3,)],
        "reference": lambda p, x: (x * 3 * p["g"][[0, 1, 0]]) @ p["w"] + p["b"],
    },
    "ensemble": {
        "layer": Ensemble((Dense(3, 4, "tanh"), Dense(4, 2)), 3),
        "inputs": [(3,)],
        "reference": ensemble,
    },
}
