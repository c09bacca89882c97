import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import dalang

DA = [sys.executable, "-m", "dalang"]
BUFFERED = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}


def da(*arguments, **options):
    return subprocess.run(
        [*DA, *map(str, arguments)], capture_output=True, encoding="utf-8", **options
    )


def started(code):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "env": BUFFERED}
    return subprocess.Popen([*DA, "-e", code], **pipes)


def test_a_file_a_string_and_standard_input(tmp_path):
    code = "print(script_args())"
    (tmp_path / "s.da").write_text(code)
    for call in ([tmp_path / "s.da"], ["-e", code], ["-"]):
        done = da(*call, "a", "--b", input=code)
        assert (done.returncode, done.stdout, done.stderr) == (0, '("a", "--b")\n', "")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_script_saved_on_windows(tmp_path, encoding):
    (tmp_path / "s.da").write_bytes(
        'größe = [1\r\n2]  # é\r\nprint("€{größe}")\r\n'.encode(encoding)
    )
    assert da(tmp_path / "s.da").stdout == "€[1; 2]\n"


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("x = (1 +* 2)", "unexpected `*`"),
        ("prnt(1)", "unknown name `prnt`"),
        ("dense_layer(2, 0.5)", "must be a whole number"),
        ('read_csv("absent.csv")', "there is no file absent.csv"),
        ("sequential((dense_layer(2, 8), dense_layer(16, 1)))", "layer 2 (dense) takes 16 inputs"),
    ],
)
def test_an_error_is_a_diagnostic_with_status_1(code, message):
    done = da("-e", code)
    first, place, _, excerpt, marks, *_ = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (1, "")
    assert first.startswith("error: ")
    assert message in first
    assert place.startswith(" --> -e:1:")
    assert (excerpt, set(marks)) == (f"1 | {code}", set(" |^"))


def test_exit_statuses():
    assert da("--version").stdout == f"da {dalang.__version__}\n"
    assert [da(*call).returncode for call in (["--what"], ["-e"], ["check"])] == [2, 2, 2]
    assert da("-e", "try; exit(7); catch; end").returncode == 7
    assert da("-e", "try; try; exit(3); finally; 1 + none; end; catch; end").returncode == 3
    missing = da("absent.da")
    assert (missing.returncode, missing.stderr.splitlines()[0]) == (
        1,
        "error: there is no file absent.da",
    )


def test_check_reports_every_mistake_and_runs_nothing(tmp_path):
    (tmp_path / "bad.da").write_text(
        'print("ran")\nx = zeroes(2)\ny = adam(rate = 1)\nz = dropout_layer(2)\n'
    )
    (tmp_path / "good.da").write_text('print("ran")\ntry; dropout_layer(2); catch; end\n')
    done = da("check", "bad.da", "good.da", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (1, "")
    places = [line.split()[-1] for line in done.stderr.splitlines() if "-->" in line]
    assert places == ["bad.da:2:5", "bad.da:3:5", "bad.da:4:19"]
    assert da("check", "good.da", cwd=tmp_path).returncode == 0


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_cannot_be_caught_but_finally_runs(sent, status):
    with started(
        'try; print("ready"); sleep(60); catch; print("caught"); finally; print("tidy"); end'
    ) as run:
        assert run.stdout.readline() == "ready\n"  # `sleep` flushed it
        run.send_signal(sent)
        assert (*run.communicate(timeout=30), run.returncode) == ("tidy\n", "", status)


def test_a_closed_pipe_ends_the_script_quietly():
    with started("while true; try; print(1); catch; end; end") as run:
        run.stdout.readline()
        run.stdout.close()
        assert (run.wait(timeout=30), run.stderr.read()) == (0, "")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_output_lost_to_a_full_disk_is_an_error_even_if_caught():
    with Path("/dev/full").open("w") as full:
        command = [*DA, "-e", "try; print(1); sleep(0); catch; end"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, env=BUFFERED)
    assert done.returncode == 1
    assert done.stderr == b"error: cannot write the output: No space left on device\n"


@pytest.mark.parametrize(("call", "status"), [("<&-", 0), ("- <&-", 0), ("-e oops 2>&-", 1)])
def test_a_closed_stream_is_an_empty_one(call, status):
    done = subprocess.run(["sh", "-c", f'exec "$@" {call}', "sh", *DA], capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (status, b"", b"")


def test_processes_can_fill_one_cache_together(tmp_path, monkeypatch):
    monkeypatch.setitem(BUFFERED, "DALANG_CACHE", str(tmp_path))
    runs = [started("print(1)") for _ in range(2)]
    assert [run.communicate(timeout=60) for run in runs] == [("1\n", "")] * 2
    assert started("print(2)").communicate(timeout=60) == ("2\n", "")


def test_a_damaged_or_unusable_cache_costs_only_time(tmp_path):
    def output(cache):
        done = da("-e", "print(1)", env={**os.environ, "DALANG_CACHE": str(cache)})
        return done.stdout + done.stderr

    assert output(tmp_path) == "1\n"
    [tables] = (tmp_path / "parser").glob("*.tables")
    tables.write_bytes(tables.read_bytes().replace(b"LPAR", b"LPAS"))
    assert output(tmp_path) == "1\n"
    tables.write_bytes(tables.read_bytes()[:500])
    assert output(tmp_path) == "1\n"
    assert output(tables / "under a file") == "1\n"
