"""Joining the other processes of a cluster, through `jax.distributed`."""

import contextlib
import errno
import os
import socket
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any, TypeVar

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from dalang.base.cluster import CLUSTER, LOST_CONTACT, Abandoned
from dalang.base.errors import DalangError
from dalang.nn.backend import runtime
from dalang.nn.backend.addresses import on_the_coordinators_network
from dalang.nn.backend.kernels import PATIENCE

Result = TypeVar("Result")

_SETTINGS = "set JAX_COORDINATOR_ADDRESS to HOST:PORT, JAX_NUM_PROCESSES, and JAX_PROCESS_ID from 0"
_LOOPBACK = ("localhost:", "127.", "[::1]:")
_QUIET_SECONDS, _SECONDS_TO_JOIN = 15, 300


def join(on_delay: Callable[[], None]) -> None:
    """Wait for the other processes, and fill in CLUSTER. JAX detects what the settings omit."""
    runtime.start()
    # JAX would keep SIGTERM to itself, and the script would not stop.
    jax.config.update("jax_enable_preemption_service", False)
    # Only process 0 would find its programs there, so nobody gains. In JAX 0.12, a program from
    # the cache also waits for ever for one that was compiled afresh.
    jax.config.update("jax_enable_compilation_cache", False)
    CLUSTER.broken = True  # until all are here
    joining = _in_background(_connect)
    if not wait([joining], _QUIET_SECONDS).done:
        on_delay()
    try:
        CLUSTER.index, CLUSTER.size = joining.result(_SECONDS_TO_JOIN - _QUIET_SECONDS)
    except TimeoutError:
        message = f"the other processes did not all arrive within {_SECONDS_TO_JOIN} seconds"
        raise DalangError(message, _SETTINGS) from None
    except (ValueError, RuntimeError) as error:
        raise DalangError(f"cannot join the other processes: {error}", _SETTINGS) from None
    CLUSTER.exchange, CLUSTER.broken = _exchanger(), False


def _connect() -> tuple[int, int]:
    address = os.environ.get("JAX_COORDINATOR_ADDRESS")
    port = (address or "").rpartition(":")[2]
    if address is not None and not (port.isdecimal() and 0 < int(port) < 1 << 16):
        raise ValueError(f"the coordinator's address, {address!r}, has no port")
    # JAX 0.10 does not detect Open MPI 5.
    index = _setting("JAX_PROCESS_ID", "OMPI_COMM_WORLD_RANK")
    if address is not None and index == 0:
        _require_free(address)
    gpu = None if "JAX_LOCAL_DEVICE_IDS" in os.environ else _setting("OMPI_COMM_WORLD_LOCAL_RANK")
    jax.distributed.initialize(
        address,
        _setting("JAX_NUM_PROCESSES", "OMPI_COMM_WORLD_SIZE"),
        index,
        gpu,
        initialization_timeout=2 * _SECONDS_TO_JOIN,  # JAX's way of giving up is to abort
        # By default it listens on every interface, even when no other machine takes part.
        coordinator_bind_address=address if (address or "").startswith(_LOOPBACK) else None,
    )
    with on_the_coordinators_network(_SECONDS_TO_JOIN):
        return jax.process_index(), jax.process_count()


def _require_free(address: str) -> None:
    """JAX may crash on a port that is taken. Any other fault of the address is left to it."""
    host, _, port = address.rpartition(":")
    family = socket.AF_INET6 if host.startswith("[") else socket.AF_INET
    try:
        socket.create_server((host.strip("[]"), int(port)), family=family).close()
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            hint = "give JAX_COORDINATOR_ADDRESS another port, and only one process the number 0"
            raise DalangError(f"another program is listening on {address}", hint) from None


def _setting(*names: str) -> int | None:
    """The number in the first of these environment variables that is set."""
    name = next((name for name in names if name in os.environ), None)
    if name and not os.environ[name].isdecimal():
        raise ValueError(f"{name} is {os.environ[name]!r}, which is not a count")
    return int(os.environ[name]) if name else None


def _in_background(work: Callable[[], Result]) -> Future[Result]:
    """A thread that waits inside JAX is deaf to Ctrl-C, so the script's thread must not."""
    outcome = Future[Result]()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome


@contextlib.contextmanager
def together() -> Iterator[None]:
    """Around work that all processes do in step: it fails if one of them has been killed."""
    if CLUSTER.size == 1:
        yield
        return
    # Gloo announces its connections on standard output, where only a script's results belong.
    results = os.dup(1)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 1)
        yield
    except Abandoned:
        raise
    except BaseException as stop:
        CLUSTER.broken = True  # there is no telling where the others now wait
        from_jax = isinstance(stop, jax.errors.JaxRuntimeError | ValueError)
        if from_jax and any(library in str(stop).lower() for library in ("gloo", "nccl")):
            raise Abandoned(LOST_CONTACT) from None
        raise
    finally:
        os.dup2(results, 1)
        os.close(results)


def _exchanger() -> Callable[[bytes], list[bytes]]:
    """Unlike JAX's own `process_allgather`, it allows machines with unlike numbers of cores."""
    firsts = [jax.local_devices(index, "cpu")[0] for index in range(CLUSTER.size)]
    mesh = Mesh(np.array(firsts), ("process",))
    one_each, whole = (NamedSharding(mesh, PartitionSpec(*axes)) for axes in (["process"], []))
    gathered: Any = jax.jit(lambda rows: rows, out_shardings=whole, compiler_options=PATIENCE)

    def exchange(mine: bytes) -> list[bytes]:
        rows = jax.make_array_from_process_local_data(one_each, np.frombuffer(mine, np.uint8)[None])
        with together():
            messages = _in_background(lambda: np.asarray(gathered(rows))).result()
        return [row.tobytes() for row in messages]

    return exchange
