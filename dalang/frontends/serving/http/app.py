"""The server's endpoints."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from dalang.base.errors import DalangError
from dalang.data.formats.json_values import as_text, one_document
from dalang.frontends.serving.http import guard, openapi, page
from dalang.frontends.serving.http.metrics import CONTENT_TYPE, Monitor
from dalang.frontends.serving.http.openapi import LARGEST_BODY, MOST_ROWS
from dalang.frontends.serving.service import BadRows, Service
from dalang.nn.online.background.learner import QueueFull

Endpoint = Callable[[Request], Awaitable[Response]]

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"
_FOR_BROWSERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class _Endpoints:
    def __init__(self, service: Service, monitor: Monitor) -> None:
        self._service, self._monitor, self._turn = service, monitor, asyncio.Lock()

    async def _in_turn(self, call: Callable[[list[Any]], Any], rows: list[Any]) -> Any:
        """What may take long goes to a thread, so that `/health` and `/status` still answer.

        Handing a quick row over would cost more than its answer does.
        """
        async with self._turn:
            if len(rows) == 1 and self._service.is_quick:
                return call(rows)
            return await asyncio.to_thread(call, rows)

    async def predict(self, request: Request) -> Response:
        rows, is_list = await _rows(request, MOST_ROWS)
        answers = await self._in_turn(self._service.predict, rows)
        return _json(answers if is_list else answers[0])

    async def learn(self, request: Request) -> Response:
        if not (learner := self._service.learner):
            raise HTTPException(403, "this server does not learn; start it with --learn")
        rows, _ = await _rows(request, min(MOST_ROWS, learner.settings.queue))
        if learner.has_failed:
            raise HTTPException(503, "learning has failed, and the server is stopping")
        await self._in_turn(self._service.learn, rows)
        return _json({"accepted": len(rows)}, 202)

    async def status(self, request: Request) -> Response:
        return _json(self._monitor.status())

    async def health(self, request: Request) -> Response:
        learner = self._service.learner
        checkpoints = learner and learner.settings.checkpoints
        is_ok = not (learner and (learner.has_failed or (checkpoints and checkpoints.file.failing)))
        return _json({"ok": is_ok}, 200 if is_ok else 503)

    async def metrics(self, request: Request) -> Response:
        return Response(self._monitor.exposition(), media_type=CONTENT_TYPE)

    async def description(self, request: Request) -> Response:
        return _json(openapi.description(self._service))

    async def page(self, request: Request) -> Response:
        html = page.render(self._monitor.status(), self._monitor.errors)
        return HTMLResponse(html.encode(errors="replace"))


def application(service: Service, monitor: Monitor, token: bytes | None) -> Starlette:
    def route(method: str, path: str, endpoint: Endpoint) -> Route:
        async def guarded(request: Request) -> Response:
            started = time.perf_counter()
            try:
                guard.admit(request, token)
                response = await endpoint(request)
            except (HTTPException, BadRows, QueueFull) as refusal:
                response = _refused(request, refusal)
            if method == "POST":
                monitor.count(path, response.status_code, time.perf_counter() - started)
            else:
                response.headers.update(_FOR_BROWSERS)
            return response

        return Route(path, guarded, methods=[method])

    own = _Endpoints(service, monitor)
    routes = [
        route("POST", "/predict", own.predict),
        route("POST", "/learn", own.learn),
        route("GET", "/status", own.status),
        route("GET", "/metrics", own.metrics),
        route("GET", "/openapi.json", own.description),
        route("GET", "/", own.page),
        Route("/health", own.health),  # a supervisor's probe has no token, and learns only one bit
    ]
    app = Starlette(routes=routes, exception_handlers={HTTPException: _refused})
    app.router.redirect_slashes = False
    return app


def _refused(request: Request, refusal: Exception) -> Response:
    if isinstance(refusal, HTTPException):
        return _json({"error": refusal.detail}, refusal.status_code, refusal.headers)
    if isinstance(refusal, BadRows):
        cause = f"row {refusal.rows[0]}: {refusal.message}"
        return _json({"error": cause, "reason": refusal.reason, "rows": refusal.rows}, 422)
    return _json({"error": str(refusal)}, 429, {"Retry-After": "1"})


def _json(content: Any, status: int = 200, headers: Any = None) -> Response:
    return Response(as_text(content).encode(errors="replace"), status, headers, "application/json")


async def _rows(request: Request, most: int) -> tuple[list[Any], bool]:
    """The body's rows, and whether they came as a list."""
    kind = request.headers.get("content-type", "").partition(";")[0]
    if kind.strip().lower() != "application/json":  # which no form on a web page can send
        raise HTTPException(415, "send the rows with `Content-Type: application/json`")
    try:
        document = one_document((await _body(request)).decode("utf-8-sig"), "the body")
    except UnicodeError:
        raise HTTPException(400, "the body is not UTF-8") from None
    except DalangError as error:
        raise HTTPException(400, error.message) from None
    if type(document) is not list:
        return [document], False
    if len(document) > most:
        raise HTTPException(413, f"a list may have {most} rows, and this has {len(document)}")
    return document, True


async def _body(request: Request) -> bytearray:
    body, stated = bytearray(), int(request.headers.get("content-length", 0))
    try:
        if stated <= LARGEST_BODY:
            async for chunk in request.stream():
                body += chunk
                if len(body) > LARGEST_BODY:
                    break
            else:
                return body
    except ClientDisconnect:
        raise HTTPException(400, "the body was cut short") from None
    raise HTTPException(413, f"a body may have {LARGEST_BODY} bytes, and this has more")
