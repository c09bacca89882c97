"""Recurrent and attention layers beside PyTorch's own modules, which are given the same weights."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch.func import functional_call

from dalang.nn import layers

TOKENS = np.array([[0, 4, 4], [1, 2, 3], [3, 3, 0], [2, 0, 1]])
MASK = np.array([[1, 1, 1, 1, 1], [1, 1, 1, 0, 0], [0, 0, 1, 0, 1], [0, 0, 0, 0, 0]])


def each_step(layer, width, reference, *mask):
    """A layer that gives a value for each step. Only the real ones count in the loss."""
    case = {"layer": layer, "inputs": [(5, width), *mask], "reference": reference}
    return {**case, "counted": mask[0] == 1} if mask else case


def recurrent(layer):
    module = getattr(torch.nn, layer.kind.upper())(
        layer.in_dim, layer.hidden, batch_first=True, bidirectional=layer.bidirectional
    )

    def reference(params, x):
        ways = {"": params}
        if layer.bidirectional:
            ways = {"": params["forward"], "_reverse": params["backward"]}
        weights = {}
        for suffix, own in ways.items():
            inner = own.get("b_reset", own["b"][:0])
            weights[f"weight_ih_l0{suffix}"] = own["w"].T
            weights[f"weight_hh_l0{suffix}"] = own["u"].T
            weights[f"bias_ih_l0{suffix}"] = own["b"]
            weights[f"bias_hh_l0{suffix}"] = torch.cat([0 * own["b"][len(inner) :], inner])
        steps, last = functional_call(module, weights, x, strict=True)
        last = last[0] if layer.kind == "lstm" else last
        return steps if layer.sequences else torch.cat(list(last), dim=-1)

    return {"layer": layer, "inputs": [(5, layer.in_dim)], "reference": reference}


def masked_recurrent(layer):
    """PyTorch reads each row's real steps alone. A padded step repeats the state before it."""
    unmasked = recurrent(layer)["reference"]

    def one_row(params, row, real):
        states = [row.new_zeros(1, layer.hidden)]
        states += [unmasked(params, row[None, real])[0]] if real.any() else []
        return torch.cat(states)[real.cumsum(0)]

    def reference(params, x, mask):
        return torch.stack([one_row(params, *pair) for pair in zip(x, mask == 1, strict=True)])

    return each_step(layer, layer.in_dim, reference, MASK)


def masked_convolution(params, x, mask):
    zeroed = (x * mask[..., None]).mT
    return F.conv1d(zeroed, params["w"].permute(2, 1, 0), params["b"], padding=1).mT


def masked_batch_norm(params, x, mask, training=False):
    mean, var = torch.zeros_like(params["bias"]), torch.ones_like(params["gain"])
    given = (mean, var, params["gain"], params["bias"])
    out = F.batch_norm(x.flatten(0, 1), *given).reshape(x.shape)
    if not training:
        return out
    real = F.batch_norm(x[mask == 1], None, None, *given[2:], training=True)
    return out.index_put((mask == 1,), real)


def attention_weights(params):
    query, key, value = (params[name] for name in ("query", "key", "value"))
    weights = {
        "in_proj_bias": torch.cat([query["b"], torch.ones_like(query["b"]), value["b"]]),
        "out_proj.weight": params["output"]["w"].T,
        "out_proj.bias": params["output"]["b"],
    }
    if key["w"].shape == query["w"].shape:
        return {**weights, "in_proj_weight": torch.cat([p["w"].T for p in (query, key, value)])}
    parts = {"q": query, "k": key, "v": value}
    return {**weights, **{f"{name}_proj_weight": p["w"].T for name, p in parts.items()}}


def later(x, causal):
    return torch.ones(x.shape[1], x.shape[1]).triu(1).bool() if causal else None


def attend(params, heads, causal, x, context, mask=None):
    width = context.shape[-1]
    module = torch.nn.MultiheadAttention(
        x.shape[-1], heads, kdim=width, vdim=width, batch_first=True
    )
    padding = None if mask is None else mask == 0
    options = {"key_padding_mask": padding, "attn_mask": later(x, causal), "need_weights": False}
    weights = attention_weights(params)
    return functional_call(module, weights, (x, context, context), options, strict=True)[0]


def self_attention(layer, *mask):
    def reference(params, x, *mask):
        return attend(params, layer.heads, layer.causal, x, x, *mask)

    return each_step(layer, layer.dim, reference, *mask)


def transformer(layer, *mask):
    module = torch.nn.TransformerEncoderLayer(
        layer.dim, layer.heads, layer.hidden, dropout=0, batch_first=True, norm_first=True
    )

    def reference(params, x, mask=None):
        norm, first, second = params["feedforward"]["layers"][:3]
        weights = {f"self_attn.{k}": w for k, w in attention_weights(params["attention"]).items()}
        for name, own in (("norm1", params["norm"]), ("norm2", norm)):
            weights |= {f"{name}.weight": own["gain"], f"{name}.bias": own["bias"]}
        for name, own in (("linear1", first), ("linear2", second)):
            weights |= {f"{name}.weight": own["w"].T, f"{name}.bias": own["b"]}
        given = (x, later(x, layer.causal), None if mask is None else mask == 0)
        return functional_call(module, weights, given, strict=True)

    return each_step(layer, layer.dim, reference, *mask)


def waves(steps, dim):
    def value(step, channel):
        return (math.sin, math.cos)[channel % 2](step / 10000 ** (2 * (channel // 2) / dim))

    return torch.tensor([[value(step, c) for c in range(dim)] for step in range(steps)])


def masked_pool(reduce):
    def reference(params, x, mask):
        kept = [row[real == 1] for row, real in zip(x, mask, strict=True)]
        pool = torch.amax if reduce == "max" else torch.mean
        return torch.stack([pool(row, 0) if len(row) else row.sum(0) for row in kept])

    return {"layer": layers.GlobalPool(reduce), "inputs": [(5, 2), MASK], "reference": reference}


CASES = {
    "masked-mean": masked_pool("mean"),
    "masked-max": masked_pool("max"),
    "rnn": recurrent(layers.Rnn(2, 3, sequences=True)),
    "lstm": recurrent(layers.Lstm(2, 3)),
    "lstm-both-ways": recurrent(layers.Lstm(2, 3, sequences=True, bidirectional=True)),
    "gru-both-ways": recurrent(layers.Gru(2, 3, bidirectional=True)),
    "masked-gru": masked_recurrent(layers.Gru(2, 3, sequences=True)),
    "masked-conv1d": each_step(layers.Conv1d(2, 3, 3), 2, masked_convolution, MASK),
    "masked-batch-norm": {
        **each_step(layers.BatchNorm(2), 2, masked_batch_norm, MASK),
        "in_training": lambda *given: masked_batch_norm(*given, training=True),
    },
    "embedding": {
        "layer": layers.Embedding(6, 2),
        "inputs": [TOKENS],
        "reference": lambda params, x: F.embedding(x.long(), params["w"]),
    },
    "learned-positions": {
        "layer": layers.Positional(7, 3),
        "inputs": [(5, 3)],
        "reference": lambda params, x: x + params["w"][:5],
    },
    "fixed-positions": {
        "layer": layers.Positional(7, 5, learned=False),
        "inputs": [(4, 5)],
        "reference": lambda params, x: x + waves(4, 5),
    },
    "attention": self_attention(layers.Attention(3)),
    "masked-causal-heads": self_attention(layers.Attention(4, 2, causal=True), MASK),
    "cross-attention": {
        "layer": layers.CrossAttention(4, 3, heads=2),
        "inputs": [(2, 4), (5, 3), MASK],
        "reference": lambda params, *inputs: attend(params, 2, False, *inputs),
    },
    "causal-transformer": transformer(layers.Transformer(4, 2, 6, causal=True)),
    "masked-transformer-with-dropout": transformer(layers.Transformer(4, 2, 6, 0.3), MASK),
}
