"""The server's description in OpenAPI 3.1, with the fields that its own model takes."""

from typing import Any

import dalang
from dalang.frontends.serving.service import Service

LARGEST_BODY, MOST_ROWS = 8 << 20, 10_000

_CELL = {"type": ["number", "string", "boolean", "null"]}
_ARRAY = {"type": ["array", *_CELL["type"]]}
_REFUSALS = {
    400: "The body is not JSON.",
    401: "The token is missing or wrong.",
    403: "The request came from a web page, or the server does not learn.",
    413: f"The body is over {LARGEST_BODY} bytes, or has too many rows.",
    415: "The body's type is not application/json.",
    422: "Some rows are bad, and none was taken.",
}
_ERROR = {
    "type": "object",
    "required": ["error"],
    "properties": {
        "error": {"type": "string"},
        "reason": {"type": "string"},
        "rows": {"type": "array", "items": {"type": "integer"}},
    },
}


def description(service: Service) -> dict[str, Any]:
    layout = service.layout
    key = {layout.id: {"type": ["number", "string"]}}
    cells = dict.fromkeys(layout.inputs + layout.targets, _ARRAY if layout.takes_arrays else _CELL)
    row: dict[str, Any] = {"type": "object", "properties": cells | key}
    fields = [*service.answers.fields]
    answer = {"type": "object", "required": fields, "properties": {x: {} for x in fields} | key}
    accepted = {"type": "object", "properties": {"accepted": {"type": "integer"}}}
    paths = {
        "/predict": _post("Answer rows.", {200: _json("An answer for each row.", _some("Answer"))}),
        "/learn": _post(
            "Learn rows that have their targets, or an earlier prediction's id and its label.",
            {
                202: _json("All of the rows will be learned.", accepted),
                429: _json("The queue is full, and none was taken.", _named("Error")),
            },
        ),
        "/status": _get("Counts, recent errors and latency.", "application/json"),
        "/health": _get("200, or 503 if it cannot learn or save.", "application/json", security=[]),
        "/metrics": _get("For Prometheus.", "text/plain"),
        "/": _get("A page for a person.", "text/html"),
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": service.name, "version": dalang.__version__},
        "paths": {x: each for x, each in paths.items() if service.learner or x != "/learn"},
        "security": [{"token": []}, {}],
        "components": {
            "schemas": {"Row": row, "Answer": answer, "Error": _ERROR},
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _named(name: str) -> dict[str, str]:
    return {"$ref": f"#/components/schemas/{name}"}


def _some(name: str) -> dict[str, Any]:
    return {
        "oneOf": [_named(name), {"type": "array", "items": _named(name), "maxItems": MOST_ROWS}]
    }


def _json(meaning: str, schema: Any) -> dict[str, Any]:
    return {"description": meaning, "content": {"application/json": {"schema": schema}}}


def _post(summary: str, own: dict[int, Any]) -> dict[str, Any]:
    every = own | {code: _json(meaning, _named("Error")) for code, meaning in _REFUSALS.items()}
    body = _json("One row, or a list of them.", _some("Row")) | {"required": True}
    responses = {str(code): every[code] for code in sorted(every)}
    return {"post": {"summary": summary, "requestBody": body, "responses": responses}}


def _get(summary: str, media_type: str, **more: Any) -> dict[str, Any]:
    responses = {"200": {"description": summary, "content": {media_type: {}}}}
    return {"get": {"summary": summary, "responses": responses, **more}}
