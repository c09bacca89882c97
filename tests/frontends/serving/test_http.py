"""A real server on loopback, on a thread of the test's own process."""

import base64
import contextvars
import functools
import http.client
import http.server
import json
import os
import re
import shutil
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jsonschema
import pytest
from playwright.sync_api import expect, sync_playwright
from prometheus_client.parser import text_string_to_metric_families

import dalang
from dalang.base.errors import DalangError
from dalang.frontends.serving.http.openapi import LARGEST_BODY
from dalang.frontends.serving.http.server import server_for
from dalang.nn.online.background.trainer import Trainer
from tests.builtins.learner.watching import wait_until

pytestmark = pytest.mark.usefixtures("quick_compilation")

MANUAL = (Path(__file__).parents[3] / "docs/serving.md").read_text("utf-8")
JSON = {"Content-Type": "application/json"}
ROW = {"x": [1, 2], "y": 3}
TOKEN = "a-token-for-this-test"
MARKUP = "<img src=x onerror=alert(1)><b>"


class Client:
    def __init__(self, service, port, thread):
        self.service, self.port, self.thread = service, port, thread

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)

    def ask(self, path, body=None, **headers):
        connection = self.connect()
        body = json.dumps(body).encode() if isinstance(body, dict | list) else body
        connection.request("GET" if body is None else "POST", path, body, JSON | headers)
        self.last = answer = connection.getresponse()
        text = answer.read().decode()
        connection.close()
        return answer.status, json.loads(text) if "json" in answer.headers["content-type"] else text


@pytest.fixture
def serve(open_service, stack):
    def serve(path, token=None, **settings):
        service = open_service(path, **settings)
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        server = server_for(service, token and token.encode())
        port = listener.getsockname()[1]
        thread = threading.Thread(
            target=contextvars.copy_context().run, args=(server.run, [listener])
        )
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        return Client(service, port, thread)

    return serve


def fences(language):
    return re.findall(f"```{language}\n(.*?)```", MANUAL, re.DOTALL)


def required(program):
    if not (found := shutil.which(program)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not on the PATH")
    return found


def test_the_manuals_calls_work_and_no_endpoint_gives_a_row_back(serve, tmp_path, monkeypatch):
    required("curl")
    monkeypatch.chdir(tmp_path)
    dalang.Engine().run(fences("da")[0])
    client = serve(tmp_path / "plant.safetensors", learn=True)
    calls = fences("sh")[1].replace("localhost:8000", f"localhost:{client.port}")
    direct = os.environ | {"no_proxy": "*"}
    done = subprocess.run(["sh", "-ec", calls], capture_output=True, text=True, env=direct)
    blank = re.compile(r'(?<="prediction":)[\d.]+').sub  # it depends on what is learned by then
    assert blank("", done.stdout) == blank("", fences("json")[0]).replace("\n", "")

    secret = {"load": 0.987654321}
    assert (
        client.ask("/learn", [secret | {"power": 41, "refused": 1}, {"power": 1, "load": []}])[0]
        == 422
    )
    client.ask("/learn", secret | {"power": 41})
    client.ask("/predict", secret | {"id": "confidential"})
    wait_until(lambda: client.ask("/status")[1]["learned"] == 4)
    assert client.service.layout.id == "id" and [*client.service.model.encoding.names] == ["load"]
    paths = client.ask("/openapi.json")[1]["paths"]
    pages = [
        client.ask(path) for path in ("/openapi.json", *paths) if "post" not in paths.get(path, ())
    ]
    assert [code for code, _ in pages] == [200] * 5
    assert not re.search("98765|confidential", str(pages))
    assert client.ask("/plant.safetensors") == (404, {"error": "Not Found"})


def test_each_refusal_names_its_cause_and_learns_nothing(serve, saved):
    client = serve(saved(), learn=True, queue=5)
    for body, headers, code, cause in [
        (b'{"x": [1, 2', {}, 400, "not valid JSON"),
        (b'{"x": 1, "x": 2}', {}, 400, "comes twice"),
        (b"[" * 100_000, {}, 400, "nested"),
        (b'"\xff"', {}, 400, "UTF-8"),
        (ROW, {"Content-Type": "text/plain"}, 415, "application/json"),
        (ROW, {"Origin": "https://example.com"}, 403, "web page"),
        (ROW, {"Origin": "null"}, 403, "web page"),
        (ROW, {"Host": "rebound.example"}, 403, "Host"),
        (ROW, {"Host": "127.0.0.1.example"}, 403, "Host"),
        ([ROW] * 6, {}, 413, "5 rows"),
        ([ROW, {"x": [1, 2, 3], "y": 1}], {}, 422, "row 1: "),
        ([1, 2], {}, 422, "JSON object, with `x`"),
        (iter([b" " * LARGEST_BODY, b"{}"]), {}, 413, str(LARGEST_BODY)),
    ]:
        status, answer = client.ask("/learn", body, **headers)
        assert status == code and cause in answer["error"]
    assert client.ask("/status", Host="rebound.example")[0] == 403
    assert client.ask("/status", Host="[::1]:80")[1]["submitted"] == 3

    connection = client.connect()  # the answer comes though the body never does
    connection.request("POST", "/learn", None, JSON | {"Content-Length": str(LARGEST_BODY + 1)})
    assert connection.getresponse().status == 413
    connection.close()

    client.service.learner.pause()
    assert client.ask("/learn", [ROW] * 4) == (202, {"accepted": 4})
    assert client.ask("/learn", [ROW] * 2)[0] == 429 and client.last.headers["Retry-After"]
    assert client.ask("/learn", ROW)[0] == 202
    assert client.service.learner.stop().steps == 5


def test_a_token_opens_all_but_health(serve, saved):
    client = serve(saved(), TOKEN)
    basic = base64.b64encode(f"anyone:{TOKEN}".encode()).decode()
    for path in ("/", "/status", "/metrics", "/openapi.json", "/predict", "/learn"):
        for wrong in ("", "Bearer", f"Bearer {TOKEN[:-1]}", "Basic é", TOKEN):
            body = ROW if path in ("/predict", "/learn") else None
            assert client.ask(path, body, Authorization=wrong)[0] == 401
    for right in (f"Bearer {TOKEN}", f"Basic {basic}"):
        assert client.ask("/predict", ROW, Authorization=right, Host="plant.example")[0] == 200
        assert client.ask("/predict", ROW, Authorization=right, Origin="null")[0] == 403
    assert "--learn" in client.ask("/learn", ROW, Authorization=right)[1]["error"]
    assert client.ask("/health") == (200, {"ok": True})


def test_the_metrics_and_the_description_agree_with_the_answers(serve, saved):
    client = serve(saved(), learn=True)
    api = client.ask("/openapi.json")[1]
    for path, body in [("/predict", ROW), ("/predict", [ROW] * 2), ("/learn", ROW), ("/learn", {})]:
        code, answer = client.ask(path, body)
        post = api["paths"][path]["post"]
        for part, value in ((post["requestBody"], body), (post["responses"][str(code)], answer)):
            jsonschema.validate(value, part["content"]["application/json"]["schema"] | api)
    wait_until(lambda: client.ask("/status")[1]["learned"])
    families = text_string_to_metric_families(client.ask("/metrics")[1])
    found = {(x.name, *x.labels.values()): x.value for family in families for x in family.samples}
    assert (found["dalang_predicted_total",], found["dalang_learned_total",]) == (3, 1)
    assert found["dalang_rejected_total", "malformed"] == found["dalang_health", "warming_up"] == 1
    assert found["dalang_request_seconds_count", "200", "/predict"] == 2

    client.service.learner.settings.checkpoints.file.failing = True
    assert client.ask("/health") == (503, {"ok": False})


def test_a_server_whose_learning_fails_ends_with_that_error(serve, saved, monkeypatch):
    def fail(*_):
        raise DalangError("out of memory")

    client = serve(saved(), learn=True)
    monkeypatch.setattr(Trainer, "take", fail)
    assert client.ask("/learn", ROW)[0] == 202
    wait_until(lambda: not client.thread.is_alive())
    with pytest.raises(DalangError, match="out of memory"):
        client.service.learner.stop()


@pytest.mark.parametrize(
    ("what", "body"),
    [("mlp_regressor(2, [4], seed = 1)", [ROW] * 2), ("rnn_regressor(1, 2)", {"x": [[1], [2]]})],
)
def test_a_list_or_a_compilation_does_not_hold_up_health(serve, saved, monkeypatch, what, body):
    client, began, may_end = serve(saved(what)), threading.Event(), threading.Event()
    monkeypatch.setattr(client.service, "predict", lambda _: [began.set() or may_end.wait(60)])
    with ThreadPoolExecutor() as others:
        slow = others.submit(client.ask, "/predict", body)
        began.wait(60)
        assert client.ask("/health")[0] == client.ask("/status")[0] == 200
        may_end.set()
        assert slow.result()[1] in (True, [True])


def test_the_page_in_a_browser(serve, saved, monkeypatch, tmp_path):
    chromium, client = required("chromium"), serve(saved(name=MARKUP), learn=True)
    home = f"http://127.0.0.1:{client.port}/"
    rows = [{"x": [n % 7, 1], "y": n % 7} for n in range(200)]
    client.ask("/learn", [{"x": [1, None], "y": 1}] * 3)
    wait_until(lambda: client.ask("/learn", rows) and "<svg" in client.ask("/")[1])
    wait_until(lambda: not client.ask("/status")[1]["queued"])
    status = client.ask("/status")[1]
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        tab = playwright.chromium.launch(executable_path=chromium, args=quiet).new_page()
        tab.set_default_timeout(120_000)
        tab.goto(home)
        expect(tab.locator("h1")).to_have_text(MARKUP)
        errors = f"model {status['recent_error']:.3g} · naive baseline {status['naive_error']:.3g}"
        expect(tab.locator("#error")).to_contain_text(errors)
        expect(tab.locator("#error polyline")).to_have_count(2)
        expect(tab.locator("#rejections tr")).to_have_text(["not_finite3"])
        expect(tab.locator("#latency")).to_contain_text("p99")

        files = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
        with http.server.ThreadingHTTPServer(("127.0.0.1", 0), files) as elsewhere:
            threading.Thread(target=elsewhere.serve_forever, daemon=True).start()
            tab.goto(f"http://127.0.0.1:{elsewhere.server_port}/")  # a page of another origin
            elsewhere.shutdown()
        post = "([url, body]) => fetch(url, {method: 'POST', mode: 'no-cors', body}).catch(() => 0)"
        tab.evaluate(post, [f"{home}learn", json.dumps(ROW)])
        after = client.ask("/status")[1]
        assert (after["responses"]["403"], after["submitted"]) == (1, status["submitted"])

        alarms = [{"row": 12, "score": 7.0, "channels": [MARKUP]}]
        monkeypatch.setattr(client.service.answers, "status", lambda: {"alarms": alarms})
        tab.goto(home)
        expect(tab.locator("#alarms tr")).to_have_text([f"row 12: {MARKUP}score 7.0"])
        assert tab.locator("img").count() == 0
