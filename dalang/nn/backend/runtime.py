"""Setting JAX up, and handing it programs and data."""

import math
import os
import warnings
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import numpy as np
from numpy.typing import NDArray

from dalang.base import forks
from dalang.base.cache import cache_folder, trim
from dalang.base.cores import usable_cores
from dalang.base.memory import check_fits
from dalang.nn.backend import programs

_MOST_CPU_DEVICES = 32  # each is a thread; the libraries inside one still use every core
ALIGNMENT = 64  # bytes; JAX uses an array that starts on such a boundary without copying it

Number = TypeVar("Number", bound=np.generic)


def tune() -> None:
    """Choose Dalang's settings, before JAX has started its devices."""
    config, flags = jax.config, os.getenv("XLA_FLAGS", "")
    # Handing a small step to another thread takes longer than the step does.
    config.update("jax_cpu_enable_async_dispatch", False)
    if config.values["jax_num_cpu_devices"] < 0 and "device_count" not in flags:
        config.update("jax_num_cpu_devices", min(usable_cores(), _MOST_CPU_DEVICES))
    if (chosen := config.values["jax_platforms"]) and "cpu" not in chosen.split(","):
        config.update("jax_platforms", f"{chosen},cpu")  # small steps need it; the first one leads
    if config.values["jax_compilation_cache_dir"] is None and (folder := cache_folder("xla")):
        trim(folder)
        config.update("jax_compilation_cache_dir", str(folder))
        config.update("jax_persistent_cache_min_compile_time_secs", 0)
        warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")


def start() -> None:
    """Call before running JAX or a kept program: a child forked after JAX ran would hang."""
    forks.require("JAX")


def jit(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """`function` as a program that is compiled at its first call with each set of shapes."""
    start()

    def traced(*given: Any) -> Any:
        programs.admit(itself())
        # A GPU would otherwise multiply with 10 bits of precision, and disagree with the CPU.
        with jax.default_matmul_precision(jax.default_matmul_precision.value or "highest"):
            return function(*given)

    itself = weakref.ref(program := jax.jit(traced, **options))
    return program


def empty_float32(shape: tuple[int, ...]) -> NDArray[np.float32]:
    """Room for data that JAX can use in place."""
    check_fits(shape, "a 32-bit copy of the data", item_bytes=4)
    return empty(shape, np.float32)


def empty(shape: tuple[int, ...], dtype: type[Number]) -> NDArray[Number]:
    room = np.empty(np.dtype(dtype).itemsize * math.prod(shape) + ALIGNMENT, np.uint8)
    return np.ndarray(shape, dtype, room, -room.ctypes.data % ALIGNMENT)
