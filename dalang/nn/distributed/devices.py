"""Choosing the cores, GPUs and machines that share a batch.

The choice follows from sizes, never from timings, so that a seeded run repeats exactly.
"""

import functools
import threading
from dataclasses import dataclass
from typing import Any, cast

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from dalang.base.cluster import CLUSTER
from dalang.base.errors import DalangError
from dalang.base.memory import huge_pages
from dalang.nn.backend import placement, runtime
from dalang.nn.backend.arrays import Tensor
from dalang.nn.backend.kernels import PATIENCE, compiler_options, platform
from dalang.nn.backend.trees import map_leaves
from dalang.nn.layers import BatchNorm
from dalang.nn.model.model import Model
from dalang.nn.model.work import device_for, multiplications

# Devices meet after each batch to add up their gradients, and then each one makes the whole update.
# To repay that, a device needs this many multiplications a meeting, and this many more a parameter.
_LEAST_SHARE = {"cpu": (6e6, 128), "gpu": (2e9, 512)}
_MEETINGS_TO_MIX_ROWS = 2  # for its statistics, and for their gradient

# Two programs that each hold one device while they wait for another would wait for ever.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Team:
    """Devices that each hold the whole model and data, and take a part of every batch.

    Only the rows are marked as split. XLA works out the rest, so a step means what it does on one.
    """

    devices: tuple[Any, ...] = ()
    """Empty if one device takes the whole batch."""
    home: Any = None
    """That one, unless it is JAX's default device."""

    def split(self, rows: jax.Array) -> jax.Array:
        """Inside a program: mark a batch's rows as dealt out among the devices."""
        if not self.devices:
            return rows
        return cast(jax.Array, jax.lax.with_sharding_constraint(rows, self._sharding("rows")))

    def shared(self, tree: Any) -> Any:
        """These arrays, whole, on every device. Cores use the same memory."""
        if not self.devices:
            return jax.device_put(tree, self.home)
        whole = self._sharding()

        def copies(x: Tensor) -> Tensor:
            x = np.asarray(x) if self.devices[0].platform == "cpu" else x  # or JAX would copy it
            local = [jax.device_put(x, device) for device in whole.addressable_devices]
            return jax.make_array_from_single_device_arrays(np.shape(x), whole, local)

        return map_leaves(copies, tree)

    def compiled(self, function: Any, hints: dict[str, Any]) -> Any:
        """`function` as a program for `run`."""
        with placement.on(self.home):
            options = compiler_options(hints)
        if not self.devices:
            return runtime.jit(function, compiler_options=options)
        whole = dict.fromkeys(("in_shardings", "out_shardings"), self._sharding())
        return runtime.jit(function, **whole, compiler_options=options | PATIENCE)

    def prepare(self, program: Any, shared: Any, others: tuple[Any, ...], alike: Any) -> None:
        """In a cluster, check that all have this program and the arrays `alike`, and compile it.

        Once in a program, Gloo waits only 30 s for a process that is still compiling it.
        """
        if CLUSTER.size == 1:
            return
        lowered = program.lower(shared, *self.shared(others))
        arrays = (np.ascontiguousarray(x).data for x in jax.tree.leaves(alike))
        if (other := CLUSTER.dissenter([lowered.as_text().encode(), *arrays])) is not None:
            raise DalangError(
                f"process {other} has another model, other data or other settings than process 0",
                "give every machine the same files and the same release of JAX, "
                "and let nothing before `fit` depend on the clock",
            )
        lowered.compile()

    def agreed(self, number: float) -> float:
        """The leading process's number, for a decision that all must take alike."""
        return CLUSTER.leaders(number)

    def run(self, program: Any, shared: Any, *others: Any, room: int = 0) -> Any:
        """Call a program. Its first argument is `shared`; the rest are ordinary arrays.

        It works in about `room` bytes, which XLA takes from the system afresh at each call.
        """
        if not self.devices:
            with placement.on(self.home), huge_pages(room):
                return program(shared, *others)
        others = self.shared(others)
        with _ONE_AT_A_TIME, huge_pages(room):
            results = jax.block_until_ready(program(shared, *others))
        return map_leaves(lambda x: x.addressable_data(0), results)

    @functools.cache  # noqa: B019 - there are only as many teams as devices
    def _sharding(self, *axes: str) -> Any:
        return NamedSharding(Mesh(np.array(self.devices), ("rows",)), PartitionSpec(*axes))


def team_for(model: Model, batch_size: int) -> Team:
    """Every process, and in each as many devices as the work repays and the batch divides among."""
    runtime.start()
    per_meeting, per_parameter = _LEAST_SHARE["cpu" if platform() == "cpu" else "gpu"]
    mixing = sum(isinstance(layer, BatchNorm) for layer in model.network.every_layer)
    least = per_meeting * (1 + _MEETINGS_TO_MIX_ROWS * mixing) + per_parameter * model.layout.size
    repaid = batch_size * multiplications(model) / least
    # A host program that has joined other processes by itself keeps its models to itself.
    processes = range(CLUSTER.size) if CLUSTER.size > 1 else [None]
    by_process = [jax.local_devices(index, platform()) for index in processes]
    most = min(int(repaid) // CLUSTER.size, *map(len, by_process))
    each = max((n for n in range(1, most + 1) if batch_size % (n * CLUSTER.size) == 0), default=1)
    devices = tuple(device for local in by_process for device in local[:each])
    return Team(devices) if len(devices) > 1 else lone_team(model, batch_size)


def lone_team(model: Model, batch_size: int) -> Team:
    return Team(home=device_for(model, batch_size))
