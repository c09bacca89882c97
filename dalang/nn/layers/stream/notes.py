"""What a stream model made of a row. It learns from that, however late the row's target comes."""

from typing import NamedTuple

from jax import Array

from dalang.nn.layers.stream.memory import HISTORY
from dalang.nn.layers.stream.units import filled

PARTS = (
    "lasting_network",
    "history_network",
    "quick_network",
    "newest_weights",
    "words",
    "neighbours",
    "recent_neighbours",
    "last_target",
    "fading_mean",
    "linear",
    "recent_linear",
)
"""The predictors, in the order of their opinions."""
LASTING, HISTORY_NETWORK, WORDS = map(PARTS.index, ["lasting_network", "history_network", "words"])
NAIVE = slice(PARTS.index("last_target"), PARTS.index("fading_mean") + 1)


class Notes(NamedTuple):
    answer: Array
    """The logits, or the one number."""
    likely_error: Array
    unfamiliarity: Array
    opinions: Array
    changes: Array
    history: Array

    @staticmethod
    def blank(dim: int, outputs: int) -> "Notes":
        opinions = filled(0, len(PARTS), outputs)
        return Notes(
            filled(0, outputs), filled(0), filled(0), opinions, filled(0, dim), filled(0, HISTORY)
        )


class Question(NamedTuple):
    """What the predictors that classes and numbers share have found for a row."""

    values: Array
    changes: Array
    networks: Array
    """A row of outputs for each of the first PARTS."""
    attention: Array
    unfamiliarity: Array
    handover: Array
    """The share of the answer that the lasting network gives by itself."""
