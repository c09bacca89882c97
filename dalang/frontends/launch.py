"""Running a script as one of several processes that train its models together."""

import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from dalang.base.cluster import CLUSTER
from dalang.base.errors import DalangError

if TYPE_CHECKING:
    from dalang.interp.context import Context

# Under Slurm, mpirun's processes inherit a count that is not theirs.
_COUNTS = ("JAX_NUM_PROCESSES", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS")
_WAITING = "note: waiting for the other processes; to run alone, set JAX_NUM_PROCESSES=1"


def join_any_cluster(context: "Context", script: str) -> None:
    """If this process was started beside others, wait for them, and run in step from here on."""
    count = next((os.environ[name] for name in _COUNTS if name in os.environ), None)
    if count == "1" or (count is None and "JAX_COORDINATOR_ADDRESS" not in os.environ):
        return
    from dalang.nn import processes

    processes.join(on_delay=lambda: print(_WAITING, file=sys.stderr))
    words = [f"{word}\0".encode(errors="replace") for word in (script, *context.script_args)]
    if (other := CLUSTER.dissenter(words)) is not None:
        raise DalangError(
            f"process {other} was given another script or other arguments than process 0",
            "to run each process on its own, set JAX_NUM_PROCESSES=1",
        )
    # Unseeded, each would draw its own first weights and its own split of the data.
    context.generator(int(CLUSTER.leaders(int.from_bytes(os.urandom(6)))))
    if not CLUSTER.leads:
        context.output = Path(os.devnull).open("w", encoding="utf-8")  # noqa: SIM115
        context.display = lambda figure: None


def leave_any_cluster(status: int, *, in_step: bool) -> None:
    """A process that was interrupted is not `in_step`: it cannot tell where the others wait."""
    if CLUSTER.size == 1 and not CLUSTER.broken:
        return
    try:
        if in_step:
            CLUSTER.leave()
    except KeyboardInterrupt:
        status, in_step = status or 128 + signal.SIGINT, False
    finally:
        if CLUSTER.broken or not in_step:
            sys.stderr.flush()
            os._exit(status)  # JAX's own farewell would wait five minutes for the others
