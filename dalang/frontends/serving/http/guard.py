"""Who may ask the server anything."""

import base64
import contextlib
import hmac
import ipaddress
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.requests import Request

TOKEN_VARIABLE = "DALANG_TOKEN"


def admit(request: Request, token: bytes | None) -> None:
    """Raises unless the request is a program's, or a person's look at the page."""
    headers = request.headers
    # A browser names the origin of each POST, and the server's own page makes none.
    if request.method == "POST" and "origin" in headers:
        raise HTTPException(403, "a web page may not send rows to this server")
    if token is None:
        # A page can point its own name at 127.0.0.1, but its requests still carry that name.
        if not _names_loopback(headers.get("host", "")):
            raise HTTPException(
                403,
                "without a token, the Host must be localhost or a loopback address; "
                f"behind a proxy, set {TOKEN_VARIABLE}",
            )
    elif not hmac.compare_digest(_offered(headers.get("authorization", "")), token):
        raise HTTPException(
            401,
            "this server needs its token: send `Authorization: Bearer TOKEN`",
            {"WWW-Authenticate": 'Basic realm="the token is the password"'},
        )


def _names_loopback(host: str) -> bool:
    with contextlib.suppress(ValueError):
        name = urlsplit(f"//{host}").hostname or ""
        return name == "localhost" or ipaddress.ip_address(name).is_loopback
    return False


def _offered(authorization: str) -> bytes:
    """A browser can send a token only as the password of Basic authentication."""
    scheme, _, value = authorization.partition(" ")
    if scheme.lower() == "basic":
        with contextlib.suppress(ValueError):
            return base64.b64decode(value).partition(b":")[2]
    return value.strip().encode("latin-1") if scheme.lower() == "bearer" else b""
