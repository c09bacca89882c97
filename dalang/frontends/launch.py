"""Running a script as one of several processes that train its models together."""

import os
import signal
import sys
from pathlib import Path

from dalang.base.cluster import CLUSTER
from dalang.base.errors import DalangError
from dalang.interp.binding.context import Context

# Under Slurm, mpirun's processes inherit a count that is not theirs.
_COUNTS = ("JAX_NUM_PROCESSES", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS")
_RANKS = ("OMPI_COMM_WORLD_RANK", "SLURM_PROCID")
_REQUESTS = ("JAX_COORDINATOR_ADDRESS", "JAX_NUM_PROCESSES")
_WAITING = "note: waiting for the other processes; to run alone, set JAX_NUM_PROCESSES=1"
_APART = (
    "note: each of these {} processes runs alone; to train one model together, use "
    "`da --distributed`, or to hide this note, set JAX_NUM_PROCESSES=1"
)


def join_any_cluster(context: Context, script: str, *, distributed: bool) -> None:
    """If asked to, wait for the other processes, and run in step from here on.

    Joining opens ports that anyone can use, so a launcher's variables alone are no request.
    """
    count = _first_set(_COUNTS)
    if count == "1":
        return
    if _first_set(_REQUESTS) is None:
        if distributed and count is None:
            raise DalangError(
                "`--distributed` found no other processes to join",
                "start it with srun or mpirun, or set JAX_COORDINATOR_ADDRESS, JAX_NUM_PROCESSES "
                "and JAX_PROCESS_ID",
            )
        if not distributed:
            if count and _first_set(_RANKS) == "0":
                print(_APART.format(count), file=sys.stderr)
            return
    from dalang.nn.distributed import processes  # it loads JAX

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


def _first_set(names: tuple[str, ...]) -> str | None:
    return next(filter(None, map(os.environ.get, names)), None)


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
