"""The layers of ready-made models of sequences."""

from collections.abc import Sequence
from itertools import pairwise

from dalang.nn.layers import Dense, GlobalPool, Layer, LayerNorm, Positional, Transformer
from dalang.nn.layers.sequence.recurrent import CELLS

_LONGEST = 100_000  # steps; attention over so many outgrows memory first


def pooled_rnn_layers(cell: str, in_dim: int, hidden: Sequence[int], outputs: int) -> list[Layer]:
    """It judges by the mean state, so that early steps need not survive until the last."""
    stack = recurrent_layers(cell, in_dim, hidden, sequences=True)
    return [*stack, GlobalPool("mean"), Dense(hidden[-1], outputs)]


def last_state_layers(cell: str, in_dim: int, hidden: Sequence[int], outputs: int) -> list[Layer]:
    """It predicts from the last state, since the latest steps tell most about what follows."""
    return [*recurrent_layers(cell, in_dim, hidden, sequences=False), Dense(hidden[-1], outputs)]


def transformer_layers(
    input_shape: tuple[int, int], dim: int, outputs: int, heads: int, depth: int, dropout: float
) -> list[Layer]:
    """Its positions are fixed waves, which go on past the length that it was trained on."""
    steps, channels = input_shape
    return [
        Dense(channels, dim),
        Positional(max(steps, _LONGEST), dim, learned=False),
        *[Transformer(dim, heads, 4 * dim, dropout)] * depth,
        LayerNorm(dim),
        GlobalPool("mean"),
        Dense(dim, outputs),
    ]


def recurrent_layers(
    cell: str, in_dim: int, hidden: Sequence[int], *, sequences: bool
) -> list[Layer]:
    """A stack in which every layer hands on all its steps, and the last one does if asked."""
    pairs = enumerate(pairwise([in_dim, *hidden]), start=1)
    return [CELLS[cell](*sizes, sequences or number < len(hidden)) for number, sizes in pairs]
