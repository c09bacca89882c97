"""`da serve` and `da pipe` as commands."""

import csv
import io
import json
import os
import signal
import socket
import subprocess
import sys
import urllib.request

import pytest

import dalang
from dalang.base.errors import DalangError
from dalang.frontends.serving.command import run
from dalang.frontends.serving.service import Service
from tests.builtins.learner.watching import wait_until

pytestmark = pytest.mark.usefixtures("quick_compilation")

ROW, TOKEN = {"x": [1, 2], "y": 3}, "a-token-for-this-test"
DA = ["-m", "dalang"]
WITH_A_BACKLOG = [
    "-c",
    "from dalang.frontends.cli import main;"
    "from dalang.nn.online.background.learner import Learner;"
    "Learner.paused = property(lambda self: True, lambda self, value: None);"
    "raise SystemExit(main())",
]


@pytest.fixture
def start(stack):
    def start(*arguments):
        own = os.environ | {"DALANG_TOKEN": TOKEN, "JAX_DISABLE_MOST_OPTIMIZATIONS": "1"}
        own.pop("PYTHONUNBUFFERED", None)
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [sys.executable, *map(str, arguments)]
        process = stack.enter_context(subprocess.Popen(command, **pipes, text=True, env=own))
        stack.callback(process.kill)
        return process

    return start


def teach(server, rows):
    address = server.stderr.readline().split()[-1]
    assert address.startswith("http://127.0.0.1:")
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {TOKEN}"}
    request = urllib.request.Request(f"{address}/learn", json.dumps(rows).encode(), headers)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
        assert answer.status == 202


def test_a_kill_loses_an_interval_and_sigterm_nothing(start, saved):
    path = saved()
    server = start(*DA, "serve", path, "--learn", "--port", 0, "--checkpoint-every", 0.05)
    teach(server, [ROW] * 10)
    with pytest.raises(DalangError, match="another `da serve`"):
        run("pipe", [str(path), "--learn"])
    wait_until(lambda: dalang.load_model(path).steps == 10)
    server.kill()
    server.wait()

    server = start(*WITH_A_BACKLOG, "serve", path, "--learn", "--port", 0)
    teach(server, [ROW] * 5000)
    server.terminate()
    assert server.stderr.readline() == "stopping, with 5000 left to learn\n"
    assert server.communicate() == ("", "") and server.returncode == 0
    assert dalang.load_model(path).steps == 5010


def test_a_pipe_answers_each_line_as_it_comes_and_saves_at_a_hang_up(start, saved):
    usual = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests may run under `nohup`
    pipe = start(*DA, "pipe", path := saved(), "--learn")
    signal.signal(signal.SIGHUP, usual)
    for line, field in [(ROW | {"id": 1}, "id"), ({"x": 1}, "error"), (ROW, "prediction")]:
        print(json.dumps(line), file=pipe.stdin, flush=True)
        assert field in json.loads(pipe.stdout.readline())
    pipe.send_signal(signal.SIGHUP)
    assert pipe.wait() == 128 + signal.SIGHUP
    assert dalang.load_model(path).steps == 2


@pytest.fixture
def piped(monkeypatch, capsys):
    def piped(text, *arguments, encoding="utf-8"):
        data = io.BufferedReader(io.BytesIO(text.encode(encoding, errors="surrogateescape")))
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(data))
        return run("pipe", [*map(str, arguments)]), capsys.readouterr().out

    return piped


def test_each_row_of_a_pipe_is_predicted_once_those_before_are_learned(piped, saved):
    path, rows = saved(), [[n % 3, n % 5, 10 + n] for n in range(20)]
    learner, expected = dalang.load_model(path).start_learner(), []
    for number, (*x, y) in enumerate(rows, 1):
        expected.append(learner.predict_one(x))
        learner.submit(x, y)
        learner.core.catch_up()
        assert learner.status()["learned"] == number
    learner.stop()
    text = "a;b;y\n" + "".join("{};{};{}\n".format(*row) for row in rows)
    status, output = piped(text, path, "--learn")
    found = [float(row["prediction"]) for row in csv.DictReader(io.StringIO(output))]
    assert (status, found) == (0, pytest.approx(expected))


def test_a_bad_line_gets_a_line_and_the_rest_go_on(piped, saved):
    lines = ['{"x": [1, 2], "id": "a"}', "{oops", "", '"\udcff"', '{"id": "a", "y": 3}']
    status, output = piped("\n".join(lines), path := saved(), "--learn")
    fields = [[*json.loads(line or "{}")] for line in output.splitlines()]
    assert fields == [["id", "prediction"], ["error"], [], ["error"], ["id"]]
    assert (status, dalang.load_model(path).steps) == (1, 1)
    with pytest.raises(DalangError, match="no column `y`"):
        piped("a,b,price\n1,2,3\n", path, "--learn")


def test_csv_for_a_table_model(piped, saved):
    path = saved("version_1/table")
    status, output = piped("id,u,v,c\n=1+1,1,2,7\nb,warm,2,red\nc,1,,red\n", path)
    (header, first, bad, last), model = csv.reader(io.StringIO(output)), dalang.load_model(path)
    assert (status, header) == (1, ["id", "prediction", "error"])
    assert first == ["'=1+1", model.predict_one({"u": 1, "v": 2, "c": "7"}), ""]
    assert bad[1] == "" and "warm" in bad[2]
    assert last == ["c", model.predict_one({"u": 1, "v": None, "c": "red"}), ""]


def test_the_first_row_of_csv_does_not_decide_what_a_column_holds(piped, saved):
    model = dalang.load_model(path := saved("version_1/table"))
    lines = ["id,u,v,c", "1,warm,,7", "2,1,cold,red", "007,01,2,red", "1.10,1,2,NA", "a,1,2,red"]
    header, *rows = csv.reader(io.StringIO(piped("\n".join(lines), path)[1]))
    assert header == ["id", "prediction", "error"] and "warm" in rows[0][2] and "cold" in rows[1][2]
    answers = [model.predict_one({"u": 1, "v": 2, "c": c}) for c in ("red", None, "red")]
    assert rows[2:] == [[*x, ""] for x in zip(["007", "1.10", "a"], answers, strict=True)]


def test_csv_for_a_stream_model_whose_text_may_look_like_numbers(piped, saved, monkeypatch):
    asked = []
    monkeypatch.setattr(Service, "_warm_up", lambda _: None)
    monkeypatch.setattr(Service, "predict", lambda _, rows: asked.extend(rows) or [{}])
    piped("a,note,state\n2,7,1\n3,x,on\n", saved("version_2_streams/classifier"))
    assert asked == [{"a": 2, "note": "7", "state": "1"}, {"a": 3, "note": "x", "state": "on"}]


def test_json_lines_in_utf_16_and_a_json_list(piped, saved):
    path, line = saved(), json.dumps(ROW)
    assert piped(line, path, encoding="utf-16") == piped(line, path)
    with pytest.raises(DalangError, match="a JSON list"):
        piped(f"[\n{line}\n]", path)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--token", TOKEN, "model"], "DALANG_TOKEN"),
        (["model", f"--token={TOKEN}"], "DALANG_TOKEN"),
        (["model", TOKEN], "too many"),
        (["model", "--port", "70000"], "0 to 65535"),
        (["model", "--queue", "5"], "needs --learn"),
        ([], "MODEL"),
    ],
)
def test_a_wrong_call_is_named_without_its_values(capsys, arguments, cause):
    assert run("serve", arguments) == 2
    assert cause in (said := capsys.readouterr().err) and TOKEN not in said


def test_it_does_not_start_where_it_should_not(monkeypatch):
    monkeypatch.delenv("DALANG_TOKEN", raising=False)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        with pytest.raises(DalangError, match="already in use"):
            run("serve", ["model", "--port", port])
    monkeypatch.setattr(socket, "create_server", None)  # nothing below may come to listen
    with pytest.raises(DalangError, match="needs a token"):
        run("serve", ["model", "--host", "0.0.0.0"])
    monkeypatch.setenv("DALANG_TOKEN", "")
    with pytest.raises(DalangError, match="at least 16"):
        run("serve", ["model", "--host", "0.0.0.0"])
