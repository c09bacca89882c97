"""`da serve` over loopback, with the client on the same machine. A check that fails raises.

`python -m benchmarks.serving REQUESTS` makes only the check of memory, with so many requests.
"""

import contextlib
import itertools
import json
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import dalang
from benchmarks.harness import DA, Result, duration, seconds, value_of

_REQUESTS_A_SECOND, _P99_SECONDS, _ROWS_A_SECOND = 2000, 0.005, 20_000
_TIMED_REQUESTS, _BATCH, _BATCHES = 20_000, 1000, 100
_REQUESTS, _PARTS, _MOST_GROWTH_MB = 1_000_000, 10, 5
_LENGTH = re.compile(rb"content-length: (\d+)")

_X = np.random.default_rng(0).normal(size=(_BATCH, 16)).round(6)
_Y = _X[:, 0] - _X[:, 1]
_VECTORS = [{"x": x} for x in _X.tolist()]
_RECORDS = [{f"c{index}": cell for index, cell in enumerate(x)} for x in _X.tolist()]
MODELS = {
    "16-32-1": ("mlp_regressor(16, [32], seed = 1).fit(X, y, epochs = 1)", _VECTORS),
    "a stream model": ('stream_regressor("y", seed = 1).fit(table)', _RECORDS),
    "a table model": ('fit_table(table, "y", seed = 1)', _RECORDS),
}


class Client:
    """One connection. An HTTP library would take longer for a request than the server does."""

    def __init__(self, port: int) -> None:
        self._socket = socket.create_connection(("127.0.0.1", port))

    def ask(self, request: bytes) -> bytes:
        """The body of the answer. While the queue is full, it asks again."""
        while True:
            self._socket.sendall(request)
            head, _, body = self._received().partition(b"\r\n\r\n")
            length = int(_LENGTH.findall(head)[0])
            while len(body) < length:
                body += self._received()
            if head.startswith(b"HTTP/1.1 20"):
                return body
            if not head.startswith(b"HTTP/1.1 429"):
                raise AssertionError(body.decode())
            time.sleep(0.01)

    def _received(self) -> bytes:
        if not (data := self._socket.recv(1 << 20)):
            raise AssertionError("the server closed the connection")
        return data

    def get(self, path: str) -> bytes:
        return self.ask(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())

    def settled(self) -> Any:
        """The status, once all is learned."""
        while (status := json.loads(self.get("/status")))["queued"]:
            time.sleep(0.005)
        return status


def post(path: str, rows: object) -> bytes:
    body = json.dumps(rows)
    head = f"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    return f"POST {path} HTTP/1.1\r\n{head}\r\n\r\n{body}".encode()


@contextlib.contextmanager
def learning_server(name: str) -> Iterator[Client]:
    columns = {f"c{index}": x for index, x in enumerate(_X.T)} | {"y": _Y}
    model = value_of(MODELS[name][0], X=_X, y=_Y, table=value_of("table(x)", x=columns))
    with tempfile.TemporaryDirectory() as folder:
        model.save_model(path := Path(folder, "model.safetensors"))
        command = [*DA, "serve", str(path), "--learn", "--port", "0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            assert server.stderr is not None
            try:
                client = Client(int(server.stderr.readline().rpartition(":")[2]))
                yield client
                learned = client.settled()["learned"]
            finally:
                server.terminate()
        if (saved := dalang.load_model(path).steps - model.steps) != learned:
            raise AssertionError(f"{learned} rows were learned, but {saved} were saved")


def _lessons(name: str) -> list[dict[str, Any]]:
    return [row | {"y": y} for row, y in zip(MODELS[name][1], _Y.tolist(), strict=True)]


def single_rows(client: Client, name: str, count: int = _TIMED_REQUESTS) -> Iterator[Result]:
    """Each row is predicted in one request, and learned in the next."""
    pairs = zip(MODELS[name][1], _lessons(name), strict=True)
    each = [x for row, lesson in pairs for x in (post("/predict", row), post("/learn", lesson))]
    requests = [*itertools.islice(itertools.cycle(each), count)]
    taken = seconds(lambda: ([*map(client.ask, requests)], client.settled())) / count
    yield Result(
        f"`da serve`, {name}: a request for one row",
        "2,000 a second",
        taken,
        1 / _REQUESTS_A_SECOND,
        must_reach=1,
        note=f"{1 / taken:,.0f} a second, half of them to learn",
    )
    # Counted from when a request was due, so that a stall counts for all that it holds up.
    waits, started = [], time.perf_counter()
    for number, request in enumerate(requests):
        due = started + number / _REQUESTS_A_SECOND
        time.sleep(max(0, due - time.perf_counter()))
        client.ask(request)
        waits.append(time.perf_counter() - due)
    median, p99 = np.percentile(waits, [50, 99]).tolist()
    note = f"median {duration(median)}, longest {duration(max(waits))}"
    workload = f"`da serve`, {name}: p99 at 2,000 a second"
    yield Result(workload, "budget", p99, _P99_SECONDS, must_reach=1, note=note)


def batches(client: Client, name: str, count: int = _BATCHES) -> Iterator[Result]:
    """Learning is timed until the last row is in the model."""
    for path, rows in {"/predict": MODELS[name][1], "/learn": _lessons(name)}.items():
        request, started = post(path, rows), time.perf_counter()
        for _ in range(count):
            client.ask(request)
        client.settled()
        taken = (time.perf_counter() - started) / (count * _BATCH)
        yield Result(
            f"`da serve`, {name}: a row of `{path}`, in lists of 1,000",
            "20,000 a second",
            taken,
            1 / _ROWS_A_SECOND,
            must_reach=1,
            note=f"{1 / taken:,.0f} a second",
        )


def memory(count: int = _REQUESTS) -> Result:
    """Of three requests, two are predictions with an id, and one is the label of the first."""
    sizes, started = [], time.perf_counter()
    with learning_server("16-32-1") as client:
        for part in np.array_split(np.arange(count // 3), _PARTS):
            for turn in part.tolist():
                for key in (turn, f"never {turn}"):
                    client.ask(post("/predict", _VECTORS[turn % _BATCH] | {"id": key}))
                client.ask(post("/learn", {"id": turn, "y": _Y[turn % _BATCH]}))
            found = re.findall(rb"\nprocess_resident_memory_bytes (\S+)", client.get("/metrics"))
            sizes.append(float(found[0]) / 1e6)
        forgotten = client.settled()["forgotten"]
    note = f"{sizes[1]:.1f} MB after a fifth, {sizes[-1]:.1f} MB at the end"
    note += f"; {forgotten:,} rows that got no label were forgotten"
    if sizes[-1] - sizes[1] > _MOST_GROWTH_MB:
        raise AssertionError(note)
    elapsed = time.perf_counter() - started
    workload = f"`da serve`, {count:,} requests"
    return Result(workload, "2,000 a second", elapsed, count / _REQUESTS_A_SECOND, note=note)


def results() -> Iterator[Result]:
    for name in MODELS:
        with learning_server(name) as client:
            [*batches(client, name, 1)]  # the model settles its scaling
            yield from single_rows(client, name)
            yield from batches(client, name)
    yield memory()


if __name__ == "__main__":
    print(memory(int(sys.argv[1])).note)
