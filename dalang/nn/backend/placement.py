"""Running a program on the CPU although there is a GPU. A device of None is JAX's default one."""

import contextlib
from typing import Any

import jax

from dalang.nn.backend import runtime
from dalang.nn.backend.kernels import platform

_AS_IT_IS = contextlib.nullcontext()
_UNKNOWN_MEMORY = 1 << 32  # bytes; not every allocator tells


def spare_cpu() -> Any:
    """The CPU, if it is not the default device already."""
    runtime.start()
    if platform() == "cpu":
        return None
    try:
        return jax.local_devices(backend="cpu")[0]
    except RuntimeError:  # a host has started JAX without its CPU
        return None


def on(device: Any) -> contextlib.AbstractContextManager[Any]:
    """Meanwhile programs are tuned for this device, and run there."""
    return _AS_IT_IS if device is None else jax.default_device(device)


def gpu_memory(device: Any) -> int | None:
    """The bytes that JAX may use there; None on the CPU."""
    if device is not None or platform() == "cpu":
        return None
    stats = jax.local_devices()[0].memory_stats() or {}
    return int(stats.get("bytes_limit") or _UNKNOWN_MEMORY)
