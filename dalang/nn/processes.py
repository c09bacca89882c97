"""Joining the other processes of a cluster, through `jax.distributed`."""

import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from dalang.base.cluster import CLUSTER, Abandoned
from dalang.base.errors import DalangError
from dalang.nn import runtime

_SETTINGS = "set JAX_COORDINATOR_ADDRESS to HOST:PORT, JAX_NUM_PROCESSES, and JAX_PROCESS_ID from 0"
_LOOPBACK = ("localhost:", "127.", "[::1]:")


def join() -> None:
    """Wait for the other processes, and fill in CLUSTER. JAX detects what the settings omit."""
    runtime.start()
    import jax

    # JAX would keep SIGTERM to itself, and the script would not stop.
    jax.config.update("jax_enable_preemption_service", False)
    address = os.environ.get("JAX_COORDINATOR_ADDRESS")
    try:
        size, index = (
            int(os.environ[name]) if name in os.environ else None
            for name in ("JAX_NUM_PROCESSES", "JAX_PROCESS_ID")
        )
        if address is not None and not address.rpartition(":")[2].isdecimal():
            raise ValueError(f"the coordinator's address, {address!r}, has no port")
        jax.distributed.initialize(
            address,
            size,
            index,
            # By default it listens on every interface, even when no other machine takes part.
            coordinator_bind_address=address if (address or "").startswith(_LOOPBACK) else None,
        )
    except (ValueError, RuntimeError) as error:
        raise DalangError(f"cannot join the other processes: {error}", _SETTINGS) from None
    CLUSTER.index, CLUSTER.size = jax.process_index(), jax.process_count()
    CLUSTER.exchange = _exchanger()


@contextlib.contextmanager
def together() -> Iterator[None]:
    """Around a program that all processes run: it fails if one of them has been killed."""
    import jax

    if CLUSTER.size == 1:
        yield
        return
    # Gloo announces its connections on standard output, where only a script's results belong.
    results = os.dup(1)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 1)
        yield
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        if "gloo" not in str(error).lower() and "nccl" not in str(error).lower():
            raise
        CLUSTER.ended = CLUSTER.broken = True
        raise Abandoned("lost contact with another process, so this one cannot go on") from None
    finally:
        os.dup2(results, 1)
        os.close(results)


def _exchanger() -> Callable[[bytes], list[bytes]]:
    """Unlike JAX's own `process_allgather`, it allows machines with unlike numbers of cores."""
    import jax
    from jax.sharding import Mesh, NamedSharding, PartitionSpec

    firsts = [jax.local_devices(index, "cpu")[0] for index in range(CLUSTER.size)]
    mesh = Mesh(np.array(firsts), ("process",))
    one_each = NamedSharding(mesh, PartitionSpec("process"))
    gathered: Any = jax.jit(lambda rows: rows, out_shardings=NamedSharding(mesh, PartitionSpec()))

    def exchange(mine: bytes) -> list[bytes]:
        rows = jax.make_array_from_process_local_data(one_each, np.frombuffer(mine, np.uint8)[None])
        with together():
            return [row.tobytes() for row in np.asarray(gathered(rows))]

    return exchange
