"""Starting and stopping the server."""

import contextlib
import gc
import ipaddress
import os
import signal
import socket
import sys
from pathlib import Path

import uvicorn

from dalang.base.errors import DalangError
from dalang.frontends.reporting import SCRIPT_ERROR
from dalang.frontends.serving.http.app import application
from dalang.frontends.serving.http.guard import TOKEN_VARIABLE
from dalang.frontends.serving.http.metrics import Monitor
from dalang.frontends.serving.service import Learning, Service, opened, stop_signals
from dalang.interp.diagnostics.errors import visible

SHORTEST_TOKEN = 16
_GRACE_SECONDS = 5  # for requests that are under way; a client that stalls must not hold up the end
_IDLE_SECONDS = 120  # longer than proxies keep a connection, or one might send as it is closed


def serve(path: Path, learning: Learning | None, host: str, port: int) -> int:
    token = _token()
    with _bound(host, port, token) as listener, opened(path, learning) as service:
        server = server_for(service, token)
        # Uvicorn has its own handlers while it runs, and then raises the signal again for these.
        # So a repeated SIGTERM cannot cut short the learning of the queue, but Ctrl-C can.
        for number in stop_signals():
            signal.signal(number, lambda *_: setattr(server, "should_exit", True))
        gc.freeze()  # a full collection of JAX's objects would hold up every request
        address, port = listener.getsockname()[:2]
        address = f"[{address}]" if ":" in address else address
        doing = "and learning into " * bool(learning)
        _say(f"serving {doing}{path} at http://{address}:{port}")
        server.run([listener])
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if learning:
            _say(f"stopping, with {service.status()['queued']} left to learn")
    return SCRIPT_ERROR if service.learner and service.learner.has_failed else 0


def server_for(service: Service, token: bytes | None) -> uvicorn.Server:
    monitor = Monitor(service)

    async def each_second() -> None:
        monitor.note_errors()
        if service.learner and service.learner.has_failed:
            server.should_exit = True

    config = uvicorn.Config(
        application(service, monitor, token),
        http="h11",  # httptools is quicker, but sets no limit to a request's headers
        loop="asyncio",
        ws="none",
        lifespan="off",
        log_level="error",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        callback_notify=each_second,
        timeout_notify=0,
        timeout_keep_alive=_IDLE_SECONDS,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    server = uvicorn.Server(config)
    return server


def _token() -> bytes | None:
    """From the environment, which other users cannot list as they can a command's arguments."""
    if (token := os.environ.get(TOKEN_VARIABLE)) is None:
        return None
    if len(token := token.strip()) < SHORTEST_TOKEN:
        raise DalangError(
            f"{TOKEN_VARIABLE} must have at least {SHORTEST_TOKEN} characters",
            "`openssl rand -hex 16` makes one",
        )
    return os.fsencode(token)


def _bound(host: str, port: int, token: bytes | None) -> socket.socket:
    """Before the model is loaded, so that a mistake shows at once."""
    try:
        address = ipaddress.ip_address("127.0.0.1" if host == "localhost" else host)
    except ValueError:
        raise DalangError("--host must be an IP address, such as 127.0.0.1 or 0.0.0.0") from None
    if not (address.is_loopback or token):
        raise DalangError(
            f"other machines could reach {host}, so the server needs a token",
            f"set {TOKEN_VARIABLE} to a secret of at least {SHORTEST_TOKEN} characters",
        )
    family = socket.AF_INET6 if address.version == 6 else socket.AF_INET
    try:
        listener = socket.create_server((str(address), port), family=family)
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise DalangError(f"cannot listen on {host}, port {port}: {cause}") from None
    # Or each answer's body would wait 40 ms for the client to acknowledge its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _say(text: str) -> None:
    with contextlib.suppress(OSError):
        print(visible(text), file=sys.stderr, flush=True)
