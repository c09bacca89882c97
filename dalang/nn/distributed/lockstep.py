"""Keeping the processes of a cluster in step while they train. Alone, it does nothing."""

from typing import Any

import jax
import numpy as np

from dalang.base.cluster import CLUSTER
from dalang.base.errors import DalangError
from dalang.nn.distributed.devices import Team


def agreed(number: float) -> float:
    """The same number in every process, for a decision that rests on time or on rounding."""
    return CLUSTER.leaders(number)


def prepare(team: Team, program: Any, shared: Any, others: tuple[Any, ...], alike: Any) -> None:
    """Check that all have this program and the arrays that must be `alike`, and compile it.

    Once in a program, Gloo waits only 30 s for a process that is still compiling it.
    """
    if CLUSTER.size == 1:
        return
    lowered = program.lower(shared, *team.shared(others))
    arrays = (np.ascontiguousarray(x).data for x in jax.tree.leaves(alike))
    if (other := CLUSTER.dissenter([lowered.as_text().encode(), *arrays])) is not None:
        raise DalangError(
            f"process {other} has another model, other data or other settings than process 0",
            "give every machine the same files and the same release of JAX, "
            "and let nothing before `fit` depend on the clock",
        )
    lowered.compile()
