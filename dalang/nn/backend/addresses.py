"""Choosing the address at which the other processes of a cluster reach this one."""

import contextlib
import ipaddress
import socket
from collections.abc import Iterator
from typing import Any

from jax._src.distributed import global_state
from jaxlib import _jax

_FOLDER = "dalang/addresses"


@contextlib.contextmanager
def on_the_coordinators_network(seconds: int) -> Iterator[None]:
    """Around the start of JAX's CPU devices. It waits so long for the other processes.

    Gloo would take the address of the machine's own name, which on Debian and Ubuntu is one that
    no other machine can reach. JAX has no setting for it, so this needs its private names.
    """
    original = _jax.make_gloo_tcp_collectives

    def collectives(distributed_client: Any) -> Any:
        # A launcher may have chosen the address.
        host = str(global_state.coordinator_address).rpartition(":")[0].strip("[]")
        return original(distributed_client, hostname=_agreed(distributed_client, host, seconds))

    _jax.make_gloo_tcp_collectives = collectives
    try:
        yield
    finally:
        _jax.make_gloo_tcp_collectives = original


def _agreed(store: Any, coordinator: str, seconds: int) -> str:
    """On its own machine the coordinator's name may lead to loopback, so a peer's address helps."""
    mine = _own_address_towards(coordinator)
    store.key_value_set(f"{_FOLDER}/{mine}", mine, allow_overwrite=True)
    store.wait_at_barrier(_FOLDER, 1000 * seconds)
    outer = [found for _, found in store.key_value_dir_get(_FOLDER) if not _is_loopback(found)]
    return _own_address_towards(outer[0]) if outer and _is_loopback(mine) else mine


def _own_address_towards(host: str) -> str:
    family, kind, _, _, address = socket.getaddrinfo(host, 1, type=socket.SOCK_DGRAM)[0]
    with socket.socket(family, kind) as probe:
        probe.connect(address)  # this picks a route, and sends nothing
        return str(probe.getsockname()[0])


def _is_loopback(address: str) -> bool:
    return ipaddress.ip_address(address).is_loopback
